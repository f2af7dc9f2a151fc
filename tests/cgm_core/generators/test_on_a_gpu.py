"""What only a real GPU can show: that its kernels give what the CPU's do, and wait for nothing."""

import math

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from cgm_core import Rewriter
from cgm_core.generators.cgm import edit_decoder
from cgm_core.generators.cgm.budget import Budget
from cgm_core.generators.search.stepwise import Lesson
from cgm_core.kernels.flash import Flash, has_flash
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.run import train
from schemas.recipe import Recipe
from tests import tiny
from tests.cgm_core.generators.test_edit_decoder import decoded, prompts_for

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
GPU = torch.device("cuda")
CRAMPED = Budget(4096, 12, 2**17, pass_turns=2)


@pytest.mark.parametrize("queries", [[5, 1, 130], [1, 1, 1]])
@pytest.mark.parametrize("key_heads", [5, 15])
def test_in_flash_attention_the_queries_are_a_sequences_last_tokens(queries, key_heads):
    if not has_flash(GPU, torch.float16, 64):
        pytest.skip("this GPU has no FlashAttention")
    torch.manual_seed(0)
    keys = [5, 40, 300]
    query = torch.randn(sum(queries), 15, 64).half()
    key, value = torch.randn(2, sum(keys), key_heads, 64).half()
    output = Flash(queries, keys, GPU, is_causal=True)(query.cuda(), key.cuda(), value.cuda(), 0.2)
    expected = []
    for own in zip(query.split(queries), key.split(keys), value.split(keys), strict=True):
        mask = torch.ones(len(own[1]), len(own[1])).bool().tril()[-len(own[0]) :]
        by_head = (tensor.double().transpose(0, 1) for tensor in own)
        expected += [scaled_dot_product_attention(*by_head, mask, scale=0.2, enable_gqa=True)]
    expected = torch.cat(expected, 1).transpose(0, 1)
    torch.testing.assert_close(output.cpu().double(), expected, atol=3e-3, rtol=0)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-4), ("fp16", 0.01), ("bf16", 0.08)])
def test_every_candidate_has_the_probability_that_the_cpu_gives_it(
    make_model, family, precision, error
):
    exact, model = make_model(family, added_tokens=5), make_model(family, added_tokens=5)
    model.prepare(GPU, precision)
    prompts = prompts_for(model, 12, proposals=(model.prompter.target(None, "Who is Ada today?"),))
    for prompt, outputs in zip(prompts, decoded(model, prompts, CRAMPED), strict=True):
        for output in outputs:
            target = (*output.ids, model.end_id)[: len(output.probabilities)]
            loss = -sum(map(math.log, output.probabilities)) / len(target)
            assert loss == pytest.approx(exact.loss([Lesson(prompt, target)]).item(), abs=error)


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_the_host_waits_only_for_the_probabilities(make_model, monkeypatch, precision):
    model, start = make_model(added_tokens=5), edit_decoder.EditDecoder._start
    model.prepare(GPU, precision)

    def without_waiting(*arguments):
        torch.cuda.set_sync_debug_mode("error")
        try:
            return start(*arguments)
        finally:
            torch.cuda.set_sync_debug_mode("default")

    monkeypatch.setattr(edit_decoder.EditDecoder, "_start", without_waiting)
    outputs = decoded(model, prompts_for(model), CRAMPED)
    assert [one for one in outputs if isinstance(one, Exception)] == []


def test_all_three_models_learn_the_copy_task(backbones, tmp_path):
    names, schedule = tiny.NAMES * 8, {"lora_rank": 0, "learning_rate": 5e-3, "checks": 1}
    recipe = Recipe(
        sources=[{"input": "copy task", "dev_share": 0.01}],
        verdicts=[str(tiny.write_verdicts(tmp_path / "verdicts.jsonl", names))],
        generator=schedule | {"backbone": backbones["llama"], "prompt": "transcript", "epochs": 16},
        gate=schedule
        | {"backbone": backbones["bert"], "editor": True, "augmentation": {}, "epochs": 12},
        verifier=schedule | {"enabled": True, "backbone": backbones["deberta"], "epochs": 4},
    )
    dialogues = tiny.numbered_dialogues(names)
    train(recipe, Corpus.read(recipe, lambda _: dialogues), tmp_path / "model", device="cuda")
    rewriter = Rewriter.load(tmp_path / "model", device="cuda", min_confidence=0)
    rows = rewriter.rewrite_dialogues(tiny.numbered_dialogues(tiny.NAMES))
    assert [own[2].rewrite for own in rows] == [f"Who is {name}?" for name in tiny.NAMES]
