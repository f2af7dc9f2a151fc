import csv
import gzip
import json
import shutil

import pytest

from pipelines import export, ingest
from tests.pipelines.products import parts
from tests.pipelines.support import copy_task, error_line, run, write_log


def exported(output, *flags):
    assert export.main([*map(str, flags), "--output", str(output)]) == 0
    text = gzip.decompress(output.read_bytes()) if output.suffix == ".gz" else output.read_bytes()
    lines = text.decode().splitlines()
    return list(csv.DictReader(lines) if ".csv" in output.name else map(json.loads, lines))


CALL = {"id": "1", "type": "function", "function": {"name": "who", "arguments": "{}"}}
CHAT = [
    {"role": "user", "content": "I met Ada today."},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "", "tool_call_id": "1"},
    {"role": "assistant", "content": "Good."},
    {"role": "user", "content": [*parts("Who is that?"), {"type": "image_url"}]},
]


@pytest.fixture(scope="module")
def chats(tiny_checkpoint, tmp_path_factory):
    """A run on an ingested log that has a broken line and a record with no messages."""
    folder = tmp_path_factory.mktemp("chats")
    log = write_log(folder / "log.jsonl", [{"id": "a", "messages": CHAT}, b"{", {"id": "b"}])
    assert ingest.main(f"--input {log} --output {folder}/in --max-rejected 1".split()) == 0
    assert run(folder / "in", folder / "run", tiny_checkpoint) == 0
    return folder


def test_rows_come_back_in_their_order_with_their_rewrites(unbroken, tmp_path):
    rows = exported(tmp_path / "out.jsonl.gz", "--input", unbroken)
    assert [list(row)[-3:] for row in rows] == [["rewrite", "status", "confidence"]] * 60
    assert [dict(list(row.items())[:-3]) for row in rows] == copy_task()
    assert all(row["rewrite"] == (row["reference"] or row["text"]) for row in rows)


def test_rejected_records_are_named_and_kept(chats, tmp_path, capsys):
    first, unread = exported(tmp_path / "out.jsonl", "--input", chats / "run", "--replace")
    assert first["messages"] == json.loads(json.dumps(CHAT).replace("that", "Ada"))
    assert unread == {"id": "b"}
    assert "could not read 2 records" in capsys.readouterr().err
    kept = (tmp_path / "out.jsonl.rejected.jsonl").read_text().splitlines()
    assert [json.loads(line)["raw"] for line in kept] == ["{", '{"id": "b"}']


def test_any_run_exports_as_openai_messages(chats, unbroken, tmp_path):
    [chat] = exported(tmp_path / "out.jsonl", "--input", chats / "run", "--as", "openai")
    rewrites = [message.pop("rewrite", None) for message in chat["messages"]]
    assert chat == {"id": "a", "messages": CHAT} and rewrites[-1] == "Who is Ada?"
    rows = exported(tmp_path / "out.jsonl", "--input", unbroken, "--as", "openai", "--replace")
    assert [message["content"] for row in rows for message in row["messages"]] == [
        row["reference"] or row["text"] for row in copy_task()
    ]
    assert not (tmp_path / "out.jsonl.rejected.jsonl").exists()


def test_dialogues_go_into_a_spreadsheet_as_user_turns(chats, tmp_path):
    rows = exported(tmp_path / "out.csv", "--input", chats / "run")
    assert [(row["turn_index"], row["text"], row["rewrite"]) for row in rows] == [
        ("0", "I met Ada today.", "I met Ada today."),
        ("4", "Who is that?", "Who is Ada?"),
    ]


def test_several_runs_make_one_file(chats, unbroken, tmp_path):
    flags = "--input", unbroken, "--input", chats / "run"
    assert len(exported(tmp_path / "out.jsonl", *flags)) == 60 + 2
    assert len(exported(tmp_path / "out.csv", *flags, "--as", "turns")) == 36 + 2


def test_a_dialogue_that_crosses_days_is_exported_whole(tiny_checkpoint, tmp_path):
    rows, monday, tuesday = copy_task(1), tmp_path / "monday", tmp_path / "tuesday"
    assert run(write_log(tmp_path / "1.jsonl", rows[:2]), monday, tiny_checkpoint) == 0
    later = write_log(tmp_path / "2.jsonl", rows[2:])
    assert run(later, tuesday, tiny_checkpoint, "--after", monday) == 0
    flags = "--input", tuesday, "--input", monday, "--replace"
    expected = [row["reference"] or row["text"] for row in rows]
    assert [row["text"] for row in exported(tmp_path / "out.jsonl", *flags)] == expected
    [chat] = exported(tmp_path / "out.jsonl", *flags, "--as", "openai")
    assert [message["content"] for message in chat["messages"]] == expected


def test_a_turn_of_overlapping_requests_has_its_rewrite_in_each(tiny_checkpoint, tmp_path):
    said = [{"role": row["role"], "content": row["text"]} for row in copy_task(1)]
    logged = [{"session_id": 1, "messages": said[:n], "response": "Good."} for n in (3, 5)]
    monday, tuesday = tmp_path / "monday", tmp_path / "tuesday"
    assert run(write_log(tmp_path / "1.jsonl", logged[:1]), monday, tiny_checkpoint) == 0
    later = write_log(tmp_path / "2.jsonl", logged[1:])
    assert run(later, tuesday, tiny_checkpoint, "--after", monday) == 0
    found = exported(tmp_path / "out.jsonl", "--input", monday, "--input", tuesday, "--replace")
    assert [each["messages"][2]["content"] for each in found] == [copy_task(1)[2]["reference"]] * 2


def test_a_log_replaced_under_its_name_is_exported_with_a_warning(
    tiny_checkpoint, tmp_path, capsys
):
    rows, monday, tuesday = copy_task(1), tmp_path / "monday", tmp_path / "tuesday"
    assert run(write_log(tmp_path / "log.jsonl", rows[:2]), monday, tiny_checkpoint) == 0
    log = write_log(tmp_path / "log.jsonl", rows[2:])
    assert run(log, tuesday, tiny_checkpoint, "--after", monday) == 0
    found = exported(tmp_path / "out.jsonl", "--input", monday, "--input", tuesday)
    assert [row["rewrite"] for row in found] == [r["reference"] or r["text"] for r in rows[2:]]
    assert "the export lacks 1 turn, since a log was replaced" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "output", "cause"),
    [
        ("run", "out.txt", "must end in one of .jsonl"),
        ("run", "log.jsonl", "is a log that the run read"),
        ("run", "run/rewrites/all.parquet", "would spoil the run"),
        ("in", "out.csv", "has no rewrites"),
    ],
)
def test_a_refusal_is_one_line(chats, source, output, cause, capsys):
    assert export.main(["--input", str(chats / source), "--output", str(chats / output)]) == 2
    assert cause in error_line(capsys)


def test_a_changed_log_is_refused_with_advice_that_works(chats, tmp_path, capsys):
    log, flags = chats / "log.jsonl", ["--input", str(chats / "run")]
    kept = shutil.copy(log, tmp_path)
    log.write_text(log.read_text().replace("Ada", "Eve"))
    try:
        assert export.main([*flags, "--output", str(tmp_path / "out.jsonl")]) == 2
        assert "has changed" in (line := error_line(capsys)) and "--as turns" in line
        assert len(exported(tmp_path / "out.jsonl", *flags, "--as", "turns")) == 2
    finally:
        shutil.copy(kept, log)


def test_a_remote_run_is_exported_to_a_remote_file(bucket, unbroken, tmp_path):
    paths = "--input", bucket.upload(unbroken, "run"), "--output", bucket.url("to/out.csv")
    assert export.main([*paths, *bucket.beam_flags]) == 0
    exported(tmp_path / "local.csv", "--input", unbroken)
    bucket.download("to", tmp_path)
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "local.csv").read_bytes()
