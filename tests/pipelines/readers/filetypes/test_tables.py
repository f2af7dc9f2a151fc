import io
import re
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest

from pipelines.readers import ReadSettings, limits
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.filetypes.workbook_loading import load_workbook
from schemas.errors import InputError


def test_a_second_header_rules_the_rows_under_it(said):
    content = "chat_id,text,role\n1,a,user\nRole,Session ID,Message\nbot,1,b\nuser,1,text\n"
    assert said("log.csv", content) == [["user: a", "assistant: b", "user: text"]]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("chat_id,channel,topic,role,text", "ab,text,session,user,{}"),
        ("chat_id,channel,topic,text", "ab,text,session,{}"),
        ("chat_id,a,b,c,d,text", "ab,message,session,speaker,date,{}"),
        ("chat_id,author,channel,topic,time,text", "ab,user,text,session,10:00,{}"),
        ("text,channel,topic", "{},chat,session"),
        ("text,channel,topic", "{},text,session"),
        ("chat_id,channel,text", "thread,text,{}"),
        ("thread,channel,text", "thread,text,{}"),
        ("text,session_id,channel", "{},conversation,chat"),
    ],
)
def test_a_row_that_can_be_data_is_no_header(said, header, row):
    content = "\n".join([header, *map(row.format, "xyz")])
    assert said("log.csv", content, dialogue_per_file=True) == [["user: x", "user: y", "user: z"]]


@pytest.mark.parametrize(
    "content",
    [
        "chat_id,text\n1,a\nchat_id,role,text,tag\n1,user,b,x",
        "chat_id,text,tag\n1,a,x\nchannel,chat_id,text\nweb,1,b",
        "chat_id,text\n1,a\nsession_id,message\n1,b",
        "thread,text\n1,a\ntext,thread\nb,1",
        "thread,text\n1,a\nchannel,session,message\nweb,1,b",
        "time,chat_id,text\n10:00,1,a\nnote,session_id,message\nx,1,b",
    ],
)
def test_a_row_that_cannot_be_data_is_a_header(said, content):
    assert said("log.csv", content) == [["user: a", "user: b"]]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.csv", "chat_id,text\n1,a\n"),
        ("log.txt", "Title\r\nchat_id\ttext\r\n1\ta\r\n"),
        ("log.jsonl", '{"chat_id": 1, "text": "a"}\n'),
        ("log.json", '[\n{"chat_id": 1, "text": "a"}\n]'),
    ],
)
def test_the_error_for_another_encoding_names_the_flag(said, name, content, encoding):
    with pytest.raises(InputError, match="--encoding"):
        said(name, content.encode(encoding))
    assert said(name, content.encode(encoding), encoding=encoding) == [["user: a"]]


def workbook(*rows, styled=()):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    for row in styled:
        book.active.cell(row, 16_384).number_format = "0.0"
    book.save(saved)
    return saved.getvalue()


def test_styled_empty_cells_are_no_columns(write):
    path = write("log.xlsx", workbook(["chat_id", "text"], [1, "a"], styled=range(1, 50)))
    [split] = plan_reading([path], ReadSettings())
    [(_, row, _)] = FILE_TYPES["xlsx"].entries(split)
    assert (row.header.cells, row.cells) == (("chat_id", "text"), [1, "a"])


def test_a_workbooks_row_over_the_limit_is_one_rejection(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 100)
    [turn], [rejected] = read("log.xlsx", workbook(["chat_id", "text"], [1, "é" * 60], [1, "a"]))
    assert (turn.text, rejected.source_line, rejected.reason) == ("a", 2, limits.TOO_LARGE)


@pytest.mark.parametrize("unit", ["x", "€", "&amp;", "a&#233;😀"])
def test_a_workbooks_long_cell_is_never_held_whole(read, monkeypatch, unit):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 20_000)
    saved, long = io.BytesIO(workbook(["chat_id", "text"], [1, "LONG"], [1, "a"])), io.BytesIO()
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(long, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b"LONG", unit.encode() * 500_000))
    [turn], [rejected] = read("log.xlsx", long.getvalue())
    assert (turn.text, rejected.source_line, rejected.reason) == ("a", 2, limits.TOO_LARGE)
    assert len(load_workbook(long).active["B2"].value) < 100_000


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
