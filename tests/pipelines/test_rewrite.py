import random
from dataclasses import replace

import pandas as pd
import pytest

from cgm_core import Rewriter
from pipelines import __main__ as cgm
from pipelines import rewrite
from pipelines.readers import read_dialogues
from pipelines.runners.local import LocalRunner
from pipelines.stages import chunks
from schemas import arrow
from tests.pipelines.support import (
    copy_task,
    flags,
    read_json,
    rewrites_in,
    run,
    write_log,
)


def outcomes(rewrites):
    """All but where a turn was read, and the last digits, which depend on its batch."""
    left_out = dict.fromkeys(("source_file", "source_line", "confidence", "need"))
    return [replace(row, **left_out) for row in rewrites]


def test_the_pipeline_equals_a_direct_call(unbroken, log, tiny_checkpoint):
    dialogues, _ = read_dialogues([str(log)])
    direct = sum(Rewriter.load(tiny_checkpoint, precision="fp32").rewrite_dialogues(dialogues), [])
    written = rewrites_in(unbroken)
    assert outcomes(written) == outcomes(direct)
    assert [row.confidence for row in written] == pytest.approx(
        [row.confidence for row in direct], abs=1e-4
    )


def test_a_later_history_holds_the_earlier_rewrite(log, tiny_checkpoint, tmp_path):
    run(log, tmp_path, tiny_checkpoint, "--no-gate")
    first = rewrites_in(tmp_path)[:5]
    assert (first[2].text, first[2].rewrite) == ("Who is that?", "Who is Ada?")
    assert first[4].history == ("Who is Ada?", "A friend.")


def test_rows_shuffled_over_files_and_groups_give_the_same(
    unbroken, tiny_checkpoint, tmp_path, monkeypatch
):
    monkeypatch.setattr(chunks, "GROUP_BYTES", 2_000)
    rows = copy_task()
    random.Random(0).shuffle(rows)
    for number in range(3):
        write_log(tmp_path / f"{number}.jsonl", rows[number::3])
    assert run(tmp_path / "*.jsonl", tmp_path / "out", tiny_checkpoint) == 0
    assert outcomes(rewrites_in(tmp_path / "out")) == outcomes(rewrites_in(unbroken))
    groups = {name.split("-")[1] for name in read_json(tmp_path / "out/manifest.json")["parts"]}
    assert len(groups) > 1


def test_labels_do_not_reach_the_model(unbroken, tiny_checkpoint, tmp_path):
    log = write_log(tmp_path / "log.jsonl", [row | {"reference": None} for row in copy_task()])
    run(log, tmp_path / "out", tiny_checkpoint)
    unlabelled = [replace(row, reference=None) for row in outcomes(rewrites_in(unbroken))]
    assert outcomes(rewrites_in(tmp_path / "out")) == unlabelled


@pytest.mark.parametrize(
    ("table", "rows", "schema"),
    [
        ("turns", 60, arrow.TURN_SCHEMA),
        ("rewrites", 60, arrow.REWRITE_SCHEMA),
        ("rejected", 0, arrow.REJECTED_SCHEMA),
    ],
)
def test_each_folder_reads_with_pandas(unbroken, table, rows, schema):
    frame = pd.read_parquet(unbroken / table)
    assert (len(frame), list(frame)) == (rows, schema.names)


def test_the_manifest_and_metrics_describe_the_rows(unbroken):
    frame, manifest = pd.read_parquet(unbroken / "rewrites"), read_json(unbroken / "manifest.json")
    assert manifest["records"] == {"read": 60, "accepted": 60, "rejected": 0}
    assert manifest["statuses"] == frame.status.value_counts().to_dict()
    assert manifest["parts"] == {path.name: 10 for path in (unbroken / "rewrites").iterdir()}
    metrics = pd.read_parquet(unbroken / "metrics.parquet")
    exact = metrics.query("group_by == 'all' and metric == 'exact_match'").set_index("system").value
    assert exact["unchanged"] == pytest.approx(200 / 3, abs=0.01)
    assert exact["model"] == pytest.approx(
        100 * (frame.rewrite == frame.reference).sum() / 36, 0.01
    )
    assert not list(unbroken.rglob("_*"))


def test_with_no_input_it_runs_the_example_and_sums_up(tiny_checkpoint, tmp_path, capsys):
    assert rewrite.main(["--output", str(tmp_path), "--model", str(tiny_checkpoint)]) == 0
    printed = capsys.readouterr()
    assert "61 turns in 9 dialogues" in printed.out
    assert "61 of 61 turns" in printed.err
    assert "a second" in printed.err


def test_an_ingest_folder_serves_as_input(unbroken, log, tiny_checkpoint, tmp_path):
    assert cgm.main(["ingest", "--input", str(log), "--output", str(tmp_path / "in")]) == 0
    assert cgm.main(["rewrite", *flags(tmp_path / "in", tmp_path / "out", tiny_checkpoint)]) == 0
    assert rewrites_in(tmp_path / "out") == rewrites_in(unbroken)


def test_encoder_metrics_are_a_step_of_the_last_stage(log, tiny_checkpoint, backbones, tmp_path):
    encoder = ["--metrics", "simcse", "--simcse-model", backbones["bert"]]
    assert run(log, tmp_path, tiny_checkpoint, *encoder) == 0
    metrics = pd.read_parquet(tmp_path / "metrics.parquet").query("group_by == 'all'")
    assert list(metrics[metrics.metric.str.contains("simcse|cosine")].n) == [36, 36]


def test_beam_counts_turns_by_status(log, tiny_checkpoint, tmp_path, monkeypatch):
    counters = {}

    def wait(_runner, result):
        found = result.metrics().query()["counters"]
        ours = (each for each in found if each.key.metric.namespace == "cgm")
        counters.update({each.key.metric.name: each.result for each in ours})

    monkeypatch.setattr(LocalRunner, "wait", wait)
    run(log, tmp_path, tiny_checkpoint)
    statuses = read_json(tmp_path / "manifest.json")["statuses"]
    assert counters.items() >= {f"turns_{status}": n for status, n in statuses.items()}.items()
    assert counters["records_read"] == 60
