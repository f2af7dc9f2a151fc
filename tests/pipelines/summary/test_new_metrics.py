"""A metric is its own two functions and one entry in a table. Nothing else needs to know of it."""

import json
from types import SimpleNamespace

from cgm_core import metrics
from pipelines import evaluate


def count(prediction):
    return {"asked": 1, "asked.again": int(prediction.rewrite.endswith("?"))}


def figures(counts):
    n = counts.get("asked", 0)
    yield metrics.Figure("questions", 100 * counts.get("asked.again", 0) / n if n else None, n)


def test_a_family_reaches_the_rows_the_reports_and_the_bootstrap(tmp_path, monkeypatch):
    family = SimpleNamespace(count=count, figures=figures)
    monkeypatch.setattr(metrics, "_FAMILIES", (*metrics._FAMILIES, family))
    monkeypatch.chdir(tmp_path)
    for name, rewrite in ("a", "Where is Nandos?"), ("b", "Nandos."):
        turn = {"dialogue_id": "d", "text": "Where", "reference": "Nandos?", "rewrite": rewrite}
        (tmp_path / name).write_text(json.dumps(turn))
    assert evaluate.main(["--input", "a", "--input", "b", "--output", "out"]) == 0

    def row_in(name):
        rows = json.loads((tmp_path / "out" / name).read_text())
        return next(row for row in rows if row["metric"] == "questions")

    assert row_in("systems/a/metrics.json")["value"] == 100
    assert row_in("comparison.json")["difference"] == -100
    for page in "report.html", "systems/a/report.html":
        assert "questions" in (tmp_path / "out" / page).read_text()
