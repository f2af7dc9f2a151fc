import json
import shutil

import pandas as pd
import pytest

from cgm_core.checkpoint.contents import read_config
from pipelines import evaluate, rewrite, train
from pipelines.readers import read_dialogues
from tests import tiny

TURNS = [turn for name in tiny.NAMES for turn in tiny.dialogue(name, name)]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def predictions(path, field, rows=TURNS, column="rewrite"):
    """A system whose every rewrite is the turn's own `field`."""
    return write_lines(path, [row | {column: row["reference"] and row[field]} for row in rows])


def run_evaluate(*inputs, flags):
    given = [word for path in inputs for word in ("--input", path)]
    return evaluate.main([str(word) for word in (*given, *flags)])


def overall(folder, metric):
    rows = pd.read_parquet(folder / "metrics.parquet").query("system == 'model' and group == 'all'")
    return rows.set_index("metric").value[metric]


@pytest.fixture(scope="module")
def run(tiny_checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    log = write_lines(folder / "log.jsonl", TURNS)
    paths = ["--input", log, "--output", folder / "run", "--model", tiny_checkpoint]
    more = ["--part-size=20", "--report-samples=0", "--precision=fp32"]
    assert rewrite.main([*map(str, paths), *more]) == 0
    return folder / "run"


def test_a_run_scores_as_it_did_and_keeps_its_text_out(run, tmp_path):
    assert run_evaluate(run, flags=["--output", tmp_path]) == 0
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        "metrics.json",
        "metrics.parquet",
        "report.html",
    ]
    for file in tmp_path.iterdir():
        assert file.read_bytes() == (run / file.name).read_bytes()
    assert "Ada" not in (tmp_path / "report.html").read_text()


def test_the_report_gives_the_threshold_of_the_runs_checkpoint(run, tiny_checkpoint):
    default = read_config(tiny_checkpoint).calibration.min_confidence
    assert f"This run used {default:g}." in (run / "report.html").read_text("utf-8")


def test_a_run_can_be_given_more_metrics_and_samples_in_place(run, backbones, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    flags = ["--metrics", "bertscore", "--bertscore-model", backbones["bert"]]
    assert run_evaluate(copy, flags=["--output", copy, "--report-samples", 20, *flags]) == 0
    assert overall(copy, "bertscore_f1") > 0
    assert "Ada" in (copy / "report.html").read_text()
    assert (copy / "statistics.json").exists()


def test_predictions_are_scored_from_any_log_format(tmp_path):
    frame = pd.read_json(predictions(tmp_path / "a.jsonl", "reference", column="guess"), lines=True)
    frame.to_csv(tmp_path / "a.csv", index=False)
    flags = ["--output", tmp_path / "out", "--prediction-column", "guess"]
    assert run_evaluate(tmp_path / "a.csv", flags=flags) == 0
    assert (
        overall(tmp_path / "out", "exact_match") == overall(tmp_path / "out", "restored_f1") == 100
    )


def test_a_missing_prediction_counts_as_the_text(tmp_path):
    rows = [row | ({"rewrite": row["text"]} if row["turn_index"] == 0 else {}) for row in TURNS]
    assert run_evaluate(write_lines(tmp_path / "a.jsonl", rows), flags=["--output", tmp_path]) == 0
    assert overall(tmp_path, "exact_match") == pytest.approx(200 / 3, abs=1e-3)
    assert overall(tmp_path, "status_failed") == 40


def test_systems_are_compared_with_the_first(run, tmp_path, capsys):
    idle, right = (
        predictions(tmp_path / "idle", "text"),
        predictions(tmp_path / "right", "reference"),
    )
    out = tmp_path / "out"
    assert run_evaluate(idle, right, run, flags=["--output", out, "--report-samples", 3]) == 0

    found = pd.read_parquet(out / "comparison.parquet").set_index(["system", "metric"])
    gain = found.loc["right", "exact_match"]
    assert [gain.difference, gain.low, gain.high] == pytest.approx([100 / 3] * 3)
    for metric in ("exact_match", "bleu", "rouge_l"):
        own = overall(out / "systems/run", metric)
        assert found.value["run", metric] == pytest.approx(own, abs=1e-3)

    turns = pd.read_parquet(out / "disagreements.parquet").query("turn_index == 2")
    assert list(turns.query("system == 'right'").rewrite) == [f"Who is {n}?" for n in tiny.NAMES]
    page = (out / "report.html").read_text()
    assert "right is 100.0 points better than idle at fixing turns" in page
    assert page.count("<article") == 3
    assert "+33.3 to +33.3" in capsys.readouterr().out


def test_a_comparison_takes_shared_turns_and_borrows_references(tmp_path, capsys):
    (tmp_path / "other").mkdir()
    idle = predictions(tmp_path / "a.jsonl", "text")
    bare = [row | {"reference": None, "rewrite": row["reference"]} for row in TURNS[:10]]
    other = write_lines(tmp_path / "other/a.jsonl", bare)
    assert run_evaluate(idle, other, flags=["--output", tmp_path / "out"]) == 0
    exact = json.loads((tmp_path / "out/comparison.json").read_text())[0]
    assert (exact["system"], exact["value"], exact["n"]) == ("2-a.jsonl", 100, 6)
    assert "disagree on 2 of 10 turns; 50 more" in capsys.readouterr().out


def test_without_references_only_disagreements_are_given_and_as_text(tmp_path):
    row = {"dialogue_id": "<i>", "text": "<script>it"}
    inputs = [write_lines(tmp_path / name, [row | {"rewrite": f"<b>{name}"}]) for name in "ab"]
    assert run_evaluate(*inputs, flags=["--output", tmp_path / "out"]) == 0
    assert pd.read_parquet(tmp_path / "out/comparison.parquet").empty
    page = (tmp_path / "out/report.html").read_text()
    assert "&lt;script&gt;it" in page
    assert page.count("<script>") == 1


def test_the_review_sheet_reads_as_a_log_and_is_not_overwritten(run, tmp_path, capsys):
    sheet = tmp_path / "review.csv"
    flags = ["--review", sheet, "--review-size", 5]
    assert run_evaluate(run, flags=flags) == 0
    assert pd.read_csv(sheet).outcome[0] == "rewritten"
    dialogues, _ = read_dialogues([str(sheet)])
    assert len(dialogues) == 5 and not any(turn.reference for turns in dialogues for turn in turns)

    sheet.write_text("corrections")
    assert run_evaluate(run, flags=flags) == 2
    assert "may hold corrections" in capsys.readouterr().err
    assert sheet.read_text() == "corrections"
    assert run_evaluate(run, flags=[*flags, "--overwrite"]) == 0


def test_training_goes_on_from_a_review_sheet(run, tiny_checkpoint, tmp_path, capsys):
    sheet, model = tmp_path / "review.csv", tmp_path / "model"
    assert run_evaluate(run, flags=["--review", sheet]) == 0
    flags = ["--input", sheet, "--from", tiny_checkpoint, "--output", model, "--max-steps", 1]
    assert train.main([str(word) for word in flags]) == 2
    assert "0 of 24 rows used; left out: 24 neither checked nor changed" in capsys.readouterr().err
    pd.read_csv(sheet, dtype=str).assign(checked=["x"] * 20 + [""] * 4).to_csv(sheet, index=False)
    assert train.main([str(word) for word in flags]) == 0
    assert "20 of 24 rows used" in capsys.readouterr().err
    assert (model / "config.json").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--input run", "give --output"),
        ("--input absent --output out", "absent"),
        ("--input unfinished --output out", "unfinished: repeat"),
        ("--input log --output out", "no turn has a rewrite field"),
        ("--input lists --output out", "line 1: rewrite is a list"),
        ("--input idle --output run", "holds a run"),
        ("--input run --input idle --output run", "holds a run"),
        ("--input idle --input strangers --output out", "share no turn"),
        ("--input idle --input relabelled --output out", "different references"),
        ("--input run --input idle --review out.csv", "takes one --input"),
        ("--input run --review out.xlsx", "a .csv file"),
        ("--input idle --review out.csv", "none to review"),
        ("--input run --output out --metrics simcse --simcse-model run", "--simcse-model"),
        ("--input run --output out --resample 5", "did you mean --resamples"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(
    run, tmp_path, monkeypatch, capsys, line, message
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(run, "run")
    shutil.copytree(run, "unfinished", ignore=shutil.ignore_patterns("manifest.json"))
    write_lines(tmp_path / "log", TURNS)
    write_lines(tmp_path / "lists", [TURNS[0] | {"rewrite": ["a", "b"]}])
    predictions(tmp_path / "idle", "text")
    predictions(tmp_path / "strangers", "text", tiny.dialogue("other", "Zed"))
    predictions(tmp_path / "relabelled", "text", [TURNS[0] | {"reference": "Other."}])
    assert evaluate.main(line.split()) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(
    ("inputs", "name"),
    [(1, "report.html"), (1, "metrics.json"), (2, "comparison.json"), (2, "report.html")],
)
def test_a_file_in_the_output_is_replaced_only_on_request(tmp_path, capsys, inputs, name):
    systems = [predictions(tmp_path / f"{n}.jsonl", "text") for n in range(inputs)]
    (tmp_path / name).write_text("mine")
    assert run_evaluate(*systems, flags=["--output", tmp_path]) == 2
    assert f"{name} exists" in capsys.readouterr().err
    assert (tmp_path / name).read_text() == "mine"
    assert run_evaluate(*systems, flags=["--output", tmp_path, "--overwrite"]) == 0
    assert (tmp_path / name).read_text() != "mine"


def test_a_strangers_statistics_are_left_alone(run, tmp_path):
    (tmp_path / "statistics.json").write_text("mine")
    assert run_evaluate(run, flags=["--output", tmp_path, "--overwrite"]) == 0
    assert (tmp_path / "statistics.json").read_text() == "mine"
