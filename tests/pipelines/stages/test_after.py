"""Each day's log goes on from the runs before it."""

import csv
import gzip
import json
import re
import shutil
from types import SimpleNamespace

import pytest

from pipelines import evaluate, ingest, rewrite
from pipelines.run.earlier import open_earlier
from pipelines.run.series import open_runs
from pipelines.stages import chunks
from schemas.errors import InputError
from tests.pipelines.report.pages import Page
from tests.pipelines.support import (
    copy_task,
    error_line,
    read_json,
    rewrites_in,
    run,
    stamps,
    write_log,
)

CHAT = [{"role": row["role"], "content": row["text"]} for row in copy_task(1)]
ASKED = [(0, "I met Ada today."), (1, "Good."), (2, "Who is Ada?"), (3, "A friend.")]


def unnumbered(rows):
    return [{name: row[name] for name in row if name != "turn_index"} for row in rows]


def rows_of(*outputs):
    rows = [row for output in outputs for row in rewrites_in(output)]
    return sorted(rows, key=lambda row: (row.dialogue_id, row.turn_index))


def said(*outputs):
    return [(row.turn_index, row.rewrite) for row in rows_of(*outputs)]


@pytest.fixture(scope="module")
def days(tiny_checkpoint, tmp_path_factory):
    """Three days' runs over a growing folder, and one run over it all.

    The chats are cut at every pair of places, so some skip a day and some begin late.
    """
    root = tmp_path_factory.mktemp("days")
    (logs := root / "logs").mkdir()
    cuts = [(first, second) for first in range(5) for second in range(first, 5)]
    rows = copy_task(len(cuts))
    on_day = [sum(row["turn_index"] >= cut for cut in cuts[n // 5]) for n, row in enumerate(rows)]
    runs, more = [root / f"day{day}" for day in range(3)], ["--part-size", 30, "--max-rejected", 1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "GROUP_BYTES", 1_500)
        for day, output in enumerate(runs):
            today = [row for row, when in zip(rows, on_day, strict=True) if when == day]
            write_log(logs / f"{day}.jsonl", [*unnumbered(today), b"{"])
            before = stamps(root)
            after = ["--after", runs[day - 1]] if day else []
            assert run(logs, output, tiny_checkpoint, *more, *after) == 0
            assert stamps(root).items() > before.items()
    assert run(logs, root / "whole", tiny_checkpoint, *more) == 0
    return SimpleNamespace(logs=logs, runs=runs, whole=root / "whole", flags=more)


@pytest.fixture
def day_after_day(tiny_checkpoint, tmp_path):
    """Runs each (file name, records) behind the one before."""

    def run_days(*logs):
        outputs = []
        for name, records in logs:
            after = ["--after", outputs[-1]] if outputs else []
            outputs.append(tmp_path / f"run{len(outputs)}")
            assert (
                run(write_log(tmp_path / name, records), outputs[-1], tiny_checkpoint, *after) == 0
            )
        return outputs

    return run_days


def test_the_rows_equal_those_of_one_run(days):
    assert rows_of(*days.runs) == rows_of(days.whole)
    assert sum(row.status == "rewritten" for row in rows_of(days.whole)) == 15
    described, manifest = (read_json(days.runs[2] / n) for n in ("run.json", "manifest.json"))
    assert [file["path"] for file in described["inputs"]] == [str(days.logs / "2.jsonl")]
    assert (manifest["continued_dialogues"], manifest["duplicate_turns"]) == (14, 0)


def test_the_opening_request_is_carried_past_the_window(tiny_checkpoint, tmp_path):
    model = shutil.copytree(tiny_checkpoint, tmp_path / "model")
    config = json.loads((model / "config.json").read_text())
    config["generator"]["focus"] = True
    (model / "config.json").write_text(json.dumps(config))
    rows, after = unnumbered(copy_task(1)), []
    for day, records in enumerate([rows[:2], 3 * rows[3:], rows[1:3]]):
        log, output = write_log(tmp_path / f"{day}.jsonl", records), tmp_path / f"day{day}"
        assert run(log, output, model, "--no-gate", *after) == 0
        after = ["--after", output]
    assert rewrites_in(output)[-1].history == ("I met Ada today.", "Thanks.", "Good.")


def test_several_days_are_read_as_one(days):
    series = open_runs([str(days.runs[day]) for day in (2, 0, 1, 0)])
    batches = list(series.rewrites())
    assert sum(len({row.dialogue_id for row in batch}) for batch in batches) == 15
    in_batches = [row for batch in batches for row in batch]
    assert sorted(in_batches, key=lambda row: row.dialogue_id) == rows_of(days.whole)
    assert len(list(series.rejected())) == 3
    with pytest.raises(InputError, match="turns twice"):
        open_runs([str(days.runs[0]), str(days.whole)])


def test_several_days_are_scored_and_reviewed_as_one(days, tmp_path, capsys):
    def sheet(name):
        rows = csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines())
        return sorted((row["dialogue_id"], row["turn_index"], row["rewrite"]) for row in rows)

    inputs = [f"--input={folder}" for folder in days.runs]
    assert evaluate.main([*inputs, f"--output={tmp_path}", f"--review={tmp_path}/days.csv"]) == 0
    assert "75 turns in 15 dialogues" in capsys.readouterr().out
    assert read_json(tmp_path / "metrics.json") == read_json(days.whole / "metrics.json")
    page = Page(tmp_path / "report.html").text
    own = [[row for row in rewrites_in(folder) if row.role == "user"] for folder in days.runs]
    for folder, rows in zip(days.runs, own, strict=True):
        assert re.search(rf"{folder.name} (\d+-\d\d-\d\d( to )?)*{len(rows)} ", page)
    assert evaluate.main([f"--input={days.whole}", f"--review={tmp_path}/whole.csv"]) == 0
    assert sheet("days.csv") == sheet("whole.csv")

    assert evaluate.main([*inputs, f"--input={days.whole}", f"--output={tmp_path}/versus"]) == 0
    assert "disagree on 0 of 75 turns." in capsys.readouterr().out
    assert evaluate.main([*inputs, f"--output={days.runs[2]}"]) == 2
    assert "holds a run" in error_line(capsys)


def test_runs_that_were_moved_together_resume_and_mend(days, tiny_checkpoint, tmp_path, capsys):
    _, before, last = (shutil.copytree(each, tmp_path / each.name) for each in days.runs)
    min((last / "earlier").iterdir()).write_bytes(b"")
    shutil.rmtree(last / "rewrites")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "GROUP_BYTES", 1_500)
        assert run(days.logs, last, tiny_checkpoint, *days.flags, "--after", before) == 0
    assert rows_of(last) == rows_of(days.runs[2])
    assert run(days.logs / "2.jsonl", last, tiny_checkpoint, *days.flags) == 2
    assert "other earlier runs" in error_line(capsys)


def test_what_cannot_go_on_is_refused(days, tiny_checkpoint, tmp_path, capsys):
    unfinished = shutil.copytree(days.runs[0], tmp_path / "unfinished")
    (unfinished / "manifest.json").unlink()
    before, new = stamps(days.logs.parent), tmp_path / "new"
    for output, after, told in [
        (new, days.logs, "not the output of a run"),
        (new, unfinished, "is unfinished"),
        (days.runs[0], days.runs[1], "is one of the earlier runs"),
    ]:
        assert run(days.logs, output, tiny_checkpoint, "--after", after, "--overwrite") == 2
        assert told in error_line(capsys)
    assert stamps(days.logs.parent) == before and not new.exists()


def test_a_day_with_nothing_new_is_a_run(days, tiny_checkpoint, tmp_path, capsys):
    log = tmp_path / "rotated.jsonl.gz"
    log.write_bytes(gzip.compress((days.logs / "2.jsonl").read_bytes()))
    assert run(log, tmp_path / "idle", tiny_checkpoint, "--after", days.runs[2]) == 0
    assert "Passed over 1 file" in capsys.readouterr().out
    assert rewrites_in(tmp_path / "idle") == []
    assert len(open_earlier([str(tmp_path / "idle")]).runs) == 4


def test_the_preview_goes_on_too(days, tiny_checkpoint, capsys):
    flags = f"--input {days.logs} --model {tiny_checkpoint} --after {days.runs[1]} --preview 3"
    assert rewrite.main(flags.split()) == 0
    shown = capsys.readouterr().out.partition("d002")[2]
    assert "{+Cy+}" in shown and "I met" not in shown


def request(messages, **more):
    reply = {"choices": [{"message": CHAT[messages]}]}
    return {"id": f"r{messages}", "messages": CHAT[:messages], "response": reply, **more}


def tweet(number):
    links = {"tweet_id": number + 1, "in_response_to_tweet_id": number or None}
    return links | {"role": CHAT[number]["role"], "text": CHAT[number]["content"]}


def timed(rows):
    return unnumbered(row | {"timestamp": f"2026-01-01T23:5{row['turn_index']}"} for row in rows)


ROWS = copy_task(1)[:4]
TWO_DAYS = {
    "requests": ([request(1)], [request(3)]),
    "a reply chain": ([tweet(0), tweet(1)], [tweet(2), tweet(3)]),
    "a chat saved again": (
        [{"id": "c", "messages": CHAT[:2]}],
        [{"id": "c", "messages": CHAT[:4]}],
    ),
}


@pytest.mark.parametrize("kind", TWO_DAYS)
def test_every_kind_of_log_goes_on(day_after_day, tiny_checkpoint, tmp_path, kind):
    outputs = day_after_day(*zip(["1.jsonl", "2.jsonl"], TWO_DAYS[kind], strict=True))
    assert said(*outputs) == ASKED
    assert run(tmp_path / "*.jsonl", tmp_path / "whole", tiny_checkpoint) == 0
    assert rows_of(*outputs) == rows_of(tmp_path / "whole")


def test_strangers_are_not_joined_by_a_files_name(day_after_day, tiny_checkpoint, tmp_path, capsys):
    [first] = day_after_day(("log.jsonl", [{"messages": CHAT[:2]}]))
    log = write_log(tmp_path / "log.jsonl", [{"messages": CHAT[2:]}])
    assert run(log, tmp_path / "next", tiny_checkpoint, "--after", first) == 2
    assert "a name of its own" in error_line(capsys)


def test_a_late_turn_is_kept_with_a_warning(day_after_day, capsys):
    rows = timed(ROWS)
    assert len(rows_of(*day_after_day(("1.jsonl", rows[1:]), ("2.jsonl", rows[:1])))) == 4
    assert "belong before an earlier run's: 1" in capsys.readouterr().err


def test_a_deleted_run_and_a_renamed_log(day_after_day, tiny_checkpoint, tmp_path, caplog):
    rows = unnumbered(ROWS)
    [first] = day_after_day(("log.jsonl", [rows[0] | {"dialogue_id": "old"}]))
    (tmp_path / "log.jsonl").rename(tmp_path / "log-1.jsonl")
    write_log(tmp_path / "log-2.jsonl", rows[:2])
    logs, second, third = tmp_path / "*.jsonl", tmp_path / "second", tmp_path / "third"
    assert run(logs, second, tiny_checkpoint, "--after", first) == 0
    shutil.rmtree(first)
    write_log(tmp_path / "log-3.jsonl", rows[2:])
    assert run(logs, third, tiny_checkpoint, "--after", second) == 0
    assert said(second, third) == ASKED and "which is gone" in caplog.text


def test_an_ingest_folder_goes_on(day_after_day, tiny_checkpoint, tmp_path):
    [first] = day_after_day(("1.jsonl", unnumbered(ROWS[:2])))
    log = write_log(tmp_path / "2.jsonl", unnumbered(ROWS[2:]))
    assert ingest.main([f"--input={log}", f"--output={tmp_path}/read"]) == 0
    assert run(tmp_path / "read", tmp_path / "next", tiny_checkpoint, "--after", first) == 0
    assert said(first, tmp_path / "next") == ASKED


def test_what_a_sample_left_out_is_not_passed_over(tiny_checkpoint, tmp_path, capsys):
    (logs := tmp_path / "logs").mkdir()
    rows, monday, tuesday = copy_task(), tmp_path / "monday", tmp_path / "tuesday"
    write_log(logs / "0.jsonl", rows[:30])
    assert run(logs, monday, tiny_checkpoint, "--sample=0.6") == 0
    write_log(logs / "1.jsonl", rows[30:])
    assert run(logs, tuesday, tiny_checkpoint, "--after", monday) == 2
    assert f"took only --sample 0.6 of {logs / '0.jsonl'}" in error_line(capsys)
    assert run(logs, tuesday, tiny_checkpoint, "--after", monday, "--sample=0.6") == 0
