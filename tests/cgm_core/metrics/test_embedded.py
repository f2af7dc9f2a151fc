"""Expected values come from `bert_score.score`, and from each sentence embedded alone."""

import inspect
import shutil

import bert_score
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from cgm_core.metrics.bertscore import BertScore
from cgm_core.metrics.simcse import SentenceCosine

REWRITES = ["Who is Ada?", "I met Bo today, and Cy as well.", "Thanks."]
REFERENCES = ["Who is Bo?", "I met Bo today.", "Thanks."]


def test_the_inner_names_of_bert_score_utils_are_as_they_were():
    assert bert_score.utils.model2layers["roberta-base"] == 10
    parameters = list(inspect.signature(bert_score.utils.bert_cos_score_idf).parameters)
    assert parameters[:4] == ["model", "refs", "hyps", "tokenizer"]
    assert {"idf_dict", "batch_size", "device"} <= set(parameters)


def test_bertscore_is_the_packages_own(backbones, tmp_path, monkeypatch):
    # The package takes any path with "t5" in it for T5, and needs a limit in the tokenizer.
    monkeypatch.chdir(tmp_path)
    shutil.copytree(backbones["bert"], "encoder")
    AutoTokenizer.from_pretrained("encoder", model_max_length=99).save_pretrained("encoder")
    *_, expected = bert_score.score(REWRITES, REFERENCES, model_type="encoder", num_layers=1)
    assert BertScore("encoder").score(REWRITES, REFERENCES) == pytest.approx(expected, abs=1e-5)


def test_bertscore_takes_blank_and_overlong_text(backbones):
    long = "Who is that? " * 600
    scores = BertScore(backbones["bert"]).score([" ", long], ["Thanks.", long])
    assert scores == pytest.approx([0, 1], abs=1e-5)


@pytest.mark.parametrize(
    ("name", "metric", "pool"),
    [
        ("sup-simcse-tiny", "simcse", lambda output: output.pooler_output),
        ("unsup-simcse-tiny", "simcse", lambda output: output.last_hidden_state[:, 0]),
        ("My Encoder", "cosine_my-encoder", lambda output: output.last_hidden_state.mean(1)),
    ],
)
def test_each_encoder_has_its_own_pooling_and_name(backbones, tmp_path, name, metric, pool):
    folder = shutil.copytree(backbones["bert"], tmp_path / name)
    model, tokenizer = AutoModel.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)

    def embed(text):
        return pool(model(**tokenizer(text, return_tensors="pt")))

    pairs = zip(REWRITES, REFERENCES, strict=True)
    expected = [torch.cosine_similarity(embed(a), embed(b)).item() for a, b in pairs]
    encoder = SentenceCosine(str(folder))
    assert encoder.metric == metric
    assert encoder.score(REWRITES, REFERENCES) == pytest.approx(expected, abs=1e-5)
