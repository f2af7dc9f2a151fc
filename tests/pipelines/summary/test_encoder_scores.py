import shutil

import pytest

from pipelines.summary import (
    SummarySettings,
    check_encoders,
    encoder_scores,
    encoder_statistics,
    merge_statistics,
)
from pipelines.summary.metric_rows import metric_rows
from schemas.errors import InputError
from tests.made_rewrites import dialogue, flat, turn, varied_dialogues


def encoded(statistics):
    rows = metric_rows(statistics)
    return {(r.system, r.metric): r for r in rows if r.group_by == "all" and r.signature}


def test_both_metrics_name_their_encoder_and_ignore_the_part_size(backbones, tmp_path):
    simcse = str(shutil.copytree(backbones["bert"], tmp_path / "unsup-simcse-tiny"))
    settings = SummarySettings(
        metrics=("bertscore", "simcse"), bertscore_model=backbones["bert"], simcse_model=simcse
    )
    check_encoders(settings)
    dialogues = varied_dialogues(12)
    whole = encoded(encoder_statistics(flat(dialogues), settings))
    assert whole == encoded(merge_statistics(encoder_statistics(d, settings) for d in dialogues))
    assert whole["model", "simcse"].signature == f"{simcse}|pooling:cls"
    assert whole["model", "bertscore_f1"].signature.startswith(backbones["bert"])
    assert whole["model", "simcse"].n == sum(bool(t.reference) for t in flat(dialogues))


def test_a_right_rewrite_scores_100_and_the_text_less(backbones):
    settings = SummarySettings(metrics=("bertscore",), bertscore_model=backbones["bert"])
    rewrite = turn("Who is that?", "Who is Ada?", reference="Who is Ada?")
    found = encoded(encoder_statistics([rewrite], settings))
    assert found["unchanged", "bertscore_f1"].value < found["model", "bertscore_f1"].value == 100


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Could you tell me the address of that restaurant?", "english"),
        ("Können Sie mir die Adresse dieses Restaurants sagen?", "multilingual"),
        ("그 식당 주소를 알려주세요.", "multilingual"),
    ],
)
def test_the_language_chooses_bertscores_encoder(backbones, tmp_path, monkeypatch, text, expected):
    for name in ("english", "multilingual"):
        folder = shutil.copytree(backbones["bert"], tmp_path / name)
        monkeypatch.setattr(encoder_scores, f"{name.upper()}_ENCODER", str(folder))
    rewrites = dialogue("d", turn(text), turn("OK", reference="OK"))
    found = encoded(encoder_statistics(rewrites, SummarySettings(metrics=("bertscore",))))
    assert found["model", "bertscore_f1"].signature.startswith(f"{tmp_path / expected}|")


@pytest.mark.parametrize("metric", ["bertscore", "simcse"])
@pytest.mark.parametrize("damage", ["config", "weights", "cut"])
def test_an_encoder_that_cannot_be_had_is_named_with_its_flag(backbones, tmp_path, metric, damage):
    folder = shutil.copytree(backbones["bert"], tmp_path / "broken")
    if damage == "cut":
        (folder / "model.safetensors").write_bytes(b"cut short")
    else:
        (folder / {"config": "config.json", "weights": "model.safetensors"}[damage]).unlink()
    settings = SummarySettings(metrics=(metric,), **{f"{metric}_model": str(folder)})
    with pytest.raises(InputError, match=f"broken cannot be loaded.*--{metric}-model"):
        check_encoders(settings)
