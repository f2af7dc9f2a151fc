import io
import re
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest

from pipelines.readers import limits


def test_a_second_header_rules_the_rows_under_it(said):
    content = "chat_id,text,role\n1,a,user\nRole,Session ID,Message\nbot,1,b\nuser,1,text\n"
    assert said("log.csv", content) == [["user: a", "assistant: b", "user: text"]]


@pytest.mark.parametrize("lines", [["x" * 30, "2,user,b"] * 9, ["x" * 300, "2,user,b", '""x']])
def test_a_cell_over_the_limit_is_one_rejection(read, monkeypatch, lines):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 100)
    cell = "\n".join(lines)
    turns, [rejected] = read("log.csv", f'chat_id,role,text\n1,user,"{cell}"\n1,user,a\n')
    assert [(turn.source_line, turn.text) for turn in turns] == [(2 + len(lines), "a")]
    assert (rejected.source_line, rejected.reason) == (2, limits.TOO_LARGE)


@pytest.mark.parametrize("last", ["1,user,a", '1,user,"a"'])
def test_a_stray_quote_before_more_than_the_limit_costs_one_row(read, monkeypatch, last):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 100)
    content = 'chat_id,role,text\n1,user,"open\n' + "1,user,a\n" * 40 + last
    turns, [rejected] = read("log.csv", content)
    assert [turn.source_line for turn in turns] == list(range(3, 44))
    assert rejected.source_line == 2


@pytest.mark.parametrize(("middle", "warns"), [("1,bot,Which?", True), ("Red, blue, or", False)])
def test_a_cell_that_holds_rows_gets_a_warning(read, caplog, middle, warns):
    turns, _ = read("log.csv", f'chat_id,role,text\n1,user,"This\n{middle}\n1,user,The 55"\n')
    assert len(turns) == 1 and ("look like rows" in caplog.text) == warns


def test_a_workbook_is_read_sheet_by_sheet(read, caplog):
    sheets = {
        "March": [["Chats"], [], ["Chat ID", "Role", "Text", "Time"], [7, "user", 42]],
        "Totals": [["Chats", 1]],
        "April": [
            ["text", "chat_id", "role", "ts"],
            ["a_x000D_\nb", 7.0, "bot", datetime(2025, 4, 1)],
        ],
    }
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    turns, rejected = read("log.xlsx", saved.getvalue())
    assert [(t.dialogue_id, t.source_line, t.role, t.text, t.timestamp) for t in turns] == [
        ("7", 4, "user", "42", None),
        ("7", 6, "assistant", "a\nb", datetime(2025, 4, 1, tzinfo=UTC)),
    ]
    assert not rejected and "'Totals'" in caplog.text


def test_a_formula_gives_its_result_or_else_its_own_text(said):
    book, saved, computed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    for row in ["chat_id", "text"], [1, "=1+1"], [1, "a"], [1, "=) thanks"]:
        book.active.append(row)
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(computed, "w") as copy:
        for name in source.namelist():
            result = b"1+1</f><v>2</v>"
            copy.writestr(name, re.sub(rb"1\+1</f><v( ?/|></v)>", result, source.read(name)))
    assert said("log.xlsx", computed.getvalue()) == [["user: 2", "user: a", "user: =) thanks"]]
