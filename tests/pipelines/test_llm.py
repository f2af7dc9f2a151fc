"""The commands, with a mock LLM on loopback."""

import csv
import json
import logging
import pickle
import shutil
from collections import Counter
from dataclasses import replace

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to

from cgm_core.generators.cgm.speculative import SpeculativeDecoder
from cgm_core.metrics import gate, outcomes
from cgm_core.metrics.basics import RunPrediction
from cgm_core.rewriting.routing import is_from_llm
from pipelines import evaluate, train
from pipelines.readers import ReadSettings
from pipelines.readers.labelled import read_labelled
from pipelines.run.llm_replies import shares_of
from pipelines.stages.sampling import is_sampled
from pipelines.transforms import RewriteDialogues
from schemas import Turn
from tests import tiny
from tests.llm_server import PROBE, MockLLM, after_the_check, copying, error
from tests.pipelines.support import copy_task, error_line, read_json, rewrites_in, run, write_log

KEY = "sk-not-a-real-key"
# Each dialogue then has one doubtful turn.
NEVER_SURE = ("--min-confidence", 1)


@pytest.fixture
def unlabelled(tmp_path):
    return write_log(tmp_path / "log.jsonl", [row | {"reference": None} for row in copy_task()])


def down_after(answers, llm):
    return after_the_check(lambda call: copying(call) if len(llm.asked) <= answers else error(503))


def test_a_run_tells_what_it_sent_and_keeps_the_key_to_itself(
    log, tiny_checkpoint, llm, tmp_path, monkeypatch, capsys, caplog
):
    monkeypatch.setenv("CGM_LLM_KEY", KEY)
    caplog.set_level(logging.DEBUG)
    assert run(log, tmp_path, tiny_checkpoint, *llm.flags, *NEVER_SURE) == 0
    assert [call.data["turn"] for call in llm.calls] == [PROBE] * 2 + ["Who is that?"] * 12
    assert {call.headers["authorization"] for call in llm.calls} == {f"Bearer {KEY}"}
    rewritten = [row for row in rewrites_in(tmp_path) if row.status == "rewritten"]
    assert [(row.rewrite, row.rewritten_by, row.confidence) for row in rewritten] == [
        (f"Who is that {name}?", "llm", None) for name in tiny.NAMES
    ]
    told = (
        f"Sent to the LLM at {llm.url}: 12 turns (33% of those to rewrite) with their history, "
        "in 1,200 tokens, and 84 came back. It rewrote 12, found 0 complete, and had 0 withheld."
    )
    printed = capsys.readouterr()
    assert told in printed.out and told in (tmp_path / "report.html").read_text()
    assert read_json(tmp_path / "manifest.json")["llm"]["sent"] == 12
    assert len(list((tmp_path / "llm").rglob("*"))) == 6
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert KEY not in printed.out + printed.err + caplog.text + written.decode(errors="ignore")

    llm.calls.clear()
    assert run(log, tmp_path, tiny_checkpoint, *llm.flags, *NEVER_SURE) == 0
    assert run(log, tmp_path, tiny_checkpoint, "--overwrite") == 0
    assert llm.calls == [] and not list((tmp_path / "llm").iterdir())
    assert "Sent to the LLM" not in (tmp_path / "report.html").read_text()


def test_an_answer_that_gave_way_to_the_local_rewrite_counts_as_withheld(
    log, tiny_checkpoint, llm, tmp_path, capsys
):
    llm.respond = after_the_check(lambda call: "Who is the novelist Zed?")
    assert run(log, tmp_path, tiny_checkpoint, *llm.flags, "--llm-below=1") == 0
    assert sum(row.rewritten_by == "cgm" for row in rewrites_in(tmp_path)) == 12
    assert "It rewrote 0, found 0 complete, and had 24 withheld." in capsys.readouterr().out


def test_the_llms_rows_count_neither_for_the_gate_nor_as_incomplete(
    log, tiny_checkpoint, llm, tmp_path
):
    assert run(log, tmp_path, tiny_checkpoint, *llm.flags, "--llm-below=1") == 0
    rows = [row for row in rewrites_in(tmp_path) if is_from_llm(row)]
    assert {row.status for row in rows} == {"rewritten", "unchanged"}
    for row in rows:
        judged = replace(row, same_domain=True, need=0.9, reference=row.text)
        prediction = RunPrediction(row.text, row.rewrite, row.text, judged, None)
        assert "gate.needs" not in gate.count(prediction)
        assert "kept.need" not in outcomes.count(prediction)


def test_a_wrong_key_is_one_line_before_anything_is_written(
    log, tiny_checkpoint, llm, tmp_path, capsys
):
    llm.respond = lambda call: error(401, "bad key")
    assert run(log, tmp_path / "out", tiny_checkpoint, *llm.flags) == 2
    assert "answered 401: bad key" in error_line(capsys)
    assert len(llm.calls) == 1 and not (tmp_path / "out").exists()


def test_a_run_fails_with_its_server_and_resumes_without_paying_twice(
    log, tiny_checkpoint, llm, tmp_path, capsys
):
    llm.respond = down_after(3, llm)
    slowly = ("--llm-concurrency", 1, "--llm-retries", 0)
    assert run(log, tmp_path, tiny_checkpoint, *llm.flags, *NEVER_SURE, *slowly) == 1
    assert f"{llm.url} answered 503" in error_line(capsys)
    assert not (tmp_path / "manifest.json").exists()
    assert len(list(tmp_path.glob("rewrites/*"))) == len(list(tmp_path.glob("llm/*/*"))) == 1

    with MockLLM() as moved:
        assert run(log, tmp_path, tiny_checkpoint, *moved.flags, *NEVER_SURE) == 0
    paid = [json.dumps(data) for data in llm.asked[:3] + moved.asked]
    assert len(paid) == len(set(paid)) == 12
    assert sum(row.rewritten_by == "llm" for row in rewrites_in(tmp_path)) == 12
    assert read_json(tmp_path / "manifest.json")["llm"]["servers"] == {llm.url: 3, moved.url: 9}


def test_the_llms_answers_hide_no_broken_generator(
    log, tiny_checkpoint, llm, tmp_path, monkeypatch, capsys
):
    flags = (*llm.flags, "--llm-below=1")
    with monkeypatch.context() as patch:
        patch.setattr(SpeculativeDecoder, "_choose", None)
        assert run(log, tmp_path, tiny_checkpoint, *flags) == 1
    assert "2 of the 2 turns that it tried" in error_line(capsys)
    assert run(log, tmp_path, tiny_checkpoint, *flags) == 0
    sent = read_json(tmp_path / "manifest.json")["llm"]
    assert (sent["rows"], sent["replaced"]) == ({"rewritten": 12, "unchanged": 12}, 12)


def test_the_cap_holds_across_parts_resumes_and_redone_parts(
    log, tiny_checkpoint, llm, tmp_path, capsys
):
    flags = (*llm.flags, "--llm-below", 1, "--llm-max-turns", 9, "--llm-retries", 0)
    llm.respond = down_after(2, llm)
    assert run(log, tmp_path, tiny_checkpoint, *flags, "--llm-concurrency", 1) == 1
    llm.respond = copying
    assert run(log, tmp_path, tiny_checkpoint, *flags) == 0
    shutil.rmtree(tmp_path / "rewrites")
    assert run(log, tmp_path, tiny_checkpoint, *flags) == 0
    assert len(llm.asked) == 9 + 1  # one got no answer
    assert read_json(tmp_path / "manifest.json")["llm"]["sent"] == 9
    assert "--llm-max-turns held back 15 doubtful turns" in capsys.readouterr().out


@pytest.mark.parametrize("cap", [0, 1, 7, 1000])
def test_the_parts_shares_make_up_the_cap(cap):
    parts = {"b": 30, "a": 1, "c": 69}
    shares = shares_of(cap, parts)
    assert sum(shares.values()) == cap
    assert all(abs(shares[name] - cap * turns / 100) < 1 for name, turns in parts.items())


def test_replies_are_kept_on_an_object_store(tiny_checkpoint, llm, bucket, tmp_path):
    log = write_log(tmp_path / "log.jsonl", copy_task(2))
    flags = (
        *llm.flags,
        *NEVER_SURE,
        *bucket.beam_flags,
        "--llm-concurrency",
        1,
        "--llm-retries",
        0,
    )
    llm.respond = down_after(1, llm)
    assert run(log, bucket.url("out"), tiny_checkpoint, *flags) == 1
    llm.respond = copying
    assert run(log, bucket.url("out"), tiny_checkpoint, *flags) == 0
    [kept] = (bucket.download("out", tmp_path / "out") / "llm").iterdir()
    assert len(read_json(kept)["replies"]) == 2 and len(llm.asked) == 3


@pytest.mark.parametrize(
    ("cap", "sent", "told"),
    [
        ([], 3, "sent 3. A whole run would send about 12 turns and spend about 1,284 tokens."),
        (["--llm-max-turns", 4], 3, "1,284 tokens, but --llm-max-turns stops it at 4 and 428."),
        (["--sample", 0.5], 3, "A whole run would send about 6 turns and spend about 642 tokens."),
        (["--llm-max-turns", 0], 0, "sent 0. A whole run would send about 12 turns and spend"),
    ],
)
def test_a_preview_forecasts_the_run(log, tiny_checkpoint, llm, tmp_path, capsys, cap, sent, told):
    assert run(log, tmp_path, tiny_checkpoint, *llm.flags, *NEVER_SURE, "--preview", 3, *cap) == 0
    printed = capsys.readouterr().out
    assert "3 of these 9 turns to rewrite (33%) are for the LLM" in printed and told in printed
    assert len(llm.asked) == printed.count("(by the LLM)") == sent
    assert not list(tmp_path.iterdir())


def test_the_transform_asks_the_llm_and_its_graph_has_no_key(tiny_checkpoint, llm, monkeypatch):
    monkeypatch.setenv("CGM_LLM_KEY", KEY)
    transform = RewriteDialogues(tiny_checkpoint, **llm.settings, llm_below=1)
    with beam.Pipeline(FnApiRunner()) as pipeline:
        dialogue = [Turn(**turn) for turn in tiny.dialogue("d", "Bo")][:3]
        rows = pipeline | beam.Create([dialogue]) | transform
        assert len(llm.calls) == 1
        expected = ["I met Bo today.", "Good.", "Who is that Bo?"]
        assert_that(rows | beam.Map(lambda row: row.rewrite), equal_to(expected))
    assert KEY.encode() not in pickle.dumps(vars(transform))
    with pytest.raises(ValueError, match="needs a run's folder"):
        RewriteDialogues(**llm.settings, llm_max_turns=5)


def test_of_a_sample_only_its_whole_dialogues_are_sent_and_the_rest_is_counted(
    log, tiny_checkpoint, llm, tmp_path, capsys
):
    flags = (*llm.flags, *NEVER_SURE, "--sample")
    assert run(log, tmp_path, tiny_checkpoint, *flags, 1e-9) == 2
    assert "raise --sample" in error_line(capsys)
    assert run(log, tmp_path, tiny_checkpoint, *flags, 0.5) == 0
    kept = Counter(row.dialogue_id for row in rewrites_in(tmp_path))
    assert set(kept.values()) == {5} and 0 < len(kept) == len(llm.asked) < 12
    assert read_json(tmp_path / "manifest.json")["unsampled_turns"] == 60 - kept.total()
    assert f"--sample left out {60 - kept.total()} turns" in capsys.readouterr().out
    assert run(log, tmp_path, tiny_checkpoint, *flags, 0.6) == 2
    assert "sample was 0.5" in error_line(capsys)


def test_a_sample_has_about_its_share_and_holds_a_smaller_one():
    small, large = ({n for n in range(4000) if is_sampled(f"d{n}", s)} for s in (0.05, 0.5))
    assert small < large and 160 < len(small) < 240 and 1900 < len(large) < 2100


def test_only_the_llms_answers_teach_where_every_turn_was_in_doubt(
    unlabelled, tiny_checkpoint, llm, tmp_path
):
    flags = (*llm.flags, "--llm-below", 1, "--llm-max-turns", 6)
    assert run(unlabelled, tmp_path / "out", tiny_checkpoint, *flags) == 0
    said = []
    dialogues = read_labelled(str(tmp_path / "out"), ReadSettings(), said.append)
    taught = [turn.reference for turns in dialogues for turn in turns if turn.reference]
    assert len(taught) == 6 and all(label.startswith("Who is that ") for label in taught)
    assert said[0].endswith("6 of them by its LLM")


def test_the_local_model_learns_the_llms_way_and_the_review_starts_from_it(
    unlabelled, tiny_checkpoint, llm, tmp_path
):
    from cgm_core import Rewriter

    out, sheet, model = (str(tmp_path / name) for name in ("out", "review.csv", "model"))
    assert run(unlabelled, out, tiny_checkpoint, *llm.flags, "--llm-below", 1) == 0
    assert evaluate.main(["--input", out, "--review", sheet]) == 0
    with (tmp_path / "review.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    proposed = {row["rewrite"] for row in rows if row["outcome"] == "rewritten"}
    assert proposed == {f"Who is that {name}?" for name in tiny.NAMES}
    assert Counter(row["outcome"] for row in rows) == {"rewritten": 12, "left by the LLM": 12}

    schedule = ["--epochs", "12", "--learning-rate", "5e-3", "--device", "cpu"]
    start = ["--from", str(tiny_checkpoint)]
    assert train.main(["--input", out, *start, "--output", model, *schedule]) == 0
    rewriter = Rewriter.load(model, min_confidence=0, precision="fp32")
    learnt = [rewriter.rewrite([f"I met {n} today.", "Good."], "Who is that?") for n in tiny.NAMES]
    assert sum(row.rewrite.startswith("Who is that ") for row in learnt) >= 9
