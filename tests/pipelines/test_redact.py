"""Nothing that `--redact` finds is in any output, export or request to the LLM."""

import json

import pyarrow.parquet as pq
import pytest

from pipelines import export, ingest
from pipelines.readers import ReadSettings, read_dialogues
from tests.pipelines.support import error_line, rewrites_in, run, write_log

CARD, EMAIL, PASSWORD, PHONE = "4111 1111 1111 1111", "ada@example.com", "sunshine", "+442079460958"
SAID = [
    ("user", f"I met Ada today. She has {CARD}.", "I met Ada today. She has [CARD]."),
    ("assistant", "What is your password?", "What is your password?"),
    ("user", PASSWORD, "[PASSWORD]"),
    ("assistant", f"Good, but {PASSWORD} is weak.", "Good, but [PASSWORD] is weak."),
    ("user", "Who is that?", "Who is that?"),
]
ROWS = [
    {"dialogue_id": PHONE, "turn_index": index, "role": role, "text": text, "by": {"at": EMAIL}}
    for index, (role, text, _) in enumerate(SAID)
]
MESSAGES = [{"role": role, "content": text} for role, text, _ in SAID]
LOGS = {
    "rows in any order": ROWS[::-1],
    "reply chain": [
        {"message_id": f"{i}.{EMAIL}", "parent_id": f"{i - 1}.{EMAIL}" if i else None, **message}
        for i, message in enumerate(MESSAGES)
    ],
    "requests": [
        {"request": {"messages": MESSAGES[:end]}, "response": {"choices": [{"message": reply}]}}
        for end, reply in [(1, MESSAGES[1]), (3, MESSAGES[3]), (5, {"content": ""})]
    ],
}


def leaks(folder, *more):
    texts = [
        str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else path.read_text()
        for path in folder.rglob("*")
        if path.is_file()
    ]
    written = "".join([*texts, *more])
    return [value for value in (CARD, EMAIL, PASSWORD, PHONE[1:]) if value in written]


@pytest.mark.parametrize("shape", LOGS)
def test_a_dialogue_is_redacted_as_a_whole(shape, tmp_path):
    log = write_log(tmp_path / "log.jsonl", LOGS[shape])
    [dialogue], _ = read_dialogues(log, ReadSettings(redact=True))
    assert [turn.text for turn in dialogue if turn.text] == [text for *_, text in SAID]
    assert ingest.main(["--input", str(log), "--output", str(tmp_path / "out"), "--redact"]) == 0
    assert leaks(tmp_path / "out") == []


def test_ids_that_are_personal_stay_apart(tmp_path):
    rows = [{"dialogue_id": id, "text": "hi"} for id in (PHONE, EMAIL, "48213", PHONE)]
    dialogues, _ = read_dialogues(write_log(tmp_path / "l.jsonl", rows), ReadSettings(redact=True))
    sizes = sorted((turns[0].dialogue_id[:9], len(turns)) for turns in dialogues)
    assert sizes == [("48213", 1), ("redacted_", 1), ("redacted_", 2)]


def test_nothing_reaches_the_output_an_export_or_the_llm(tiny_checkpoint, llm, tmp_path, capsys):
    unreadable = [f'{{"text": "{PASSWORD}'.encode(), ROWS[0] | {"turn_index": EMAIL}]
    log, out = write_log(tmp_path / "log.jsonl", ROWS + unreadable), tmp_path / "out"
    flags = *llm.flags, "--llm-below", 1, "--max-rejected", 1, "--redact"
    assert run(log, out / "run", tiny_checkpoint, *flags) == 0
    assert [row.text for row in rewrites_in(out / "run")] == [text for *_, text in SAID]

    def exported(name, *more):
        return export.main(["--input", str(out / "run"), "--output", str(out / name), *more])

    assert exported("a.csv") == exported("b.jsonl", "--as", "openai") == 0
    assert "She has [CARD]" in (out / "a.csv").read_text()
    assert len((out / "a.csv.rejected.jsonl").read_text().splitlines()) == 2
    assert llm.asked and leaks(out, json.dumps(llm.asked), *capsys.readouterr()) == []

    assert exported("c.jsonl", "--as", "original") == 2
    assert "--redact" in error_line(capsys) and not (out / "c.jsonl").exists()
    later = write_log(tmp_path / "later.jsonl", [ROWS[0] | {"turn_index": 9}])
    assert run(later, out / "later", tiny_checkpoint, "--after", out / "run") == 2
    assert "must both have --redact" in error_line(capsys)
