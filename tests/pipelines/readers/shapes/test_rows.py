import json

import pytest

from pipelines.readers import ReadSettings, limits
from pipelines.readers.discovery.planning import plan_reading
from schemas.errors import InputError

GOOD = '{"dialogue_id": "a", "text": "fine"}\n'
TABLE = 'Conversation ID,Speaker,Message\n007,Customer,"Café, please"\n007,BOT,"Two\nlines"\n'


def said(turns):
    return [(turn.dialogue_id, turn.turn_index, turn.role, turn.text) for turn in turns]


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n"),
        TABLE.replace("\n", "\r"),
        "sep=;\n" + TABLE.replace(",", ";").replace("é;", "é,"),
        "Chat export, March\nText\n\n" + TABLE + ",,\n\n",
        TABLE.replace(",", ", ").replace("é,  ", "é, "),
        TABLE.replace("\n007,BOT", "\n\ufeffConversation ID,Speaker,Message\n007,BOT"),
        TABLE.replace("Message\n", "Message,,\n").replace('"\n', '",,\n'),
    ],
    ids=["clean", "windows", "mac", "semicolons", "title", "spaced", "joined", "margin"],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content):
    turns, rejected = read("log.csv", content)
    assert said(turns) == [
        ("007", 0, "user", "Café, please"),
        ("007", 1, "assistant", "Two\nlines"),
    ]
    assert not rejected and [turn.extra for turn in turns] == [None, None]


def test_a_row_knows_its_first_line_and_keeps_other_columns(read):
    turns, _ = read("log.csv", 'Title\nchat_id,text,tag,tag\n1,"a\nb",x,y\n\n1,c,z,w\n')
    assert [turn.source_line for turn in turns] == [3, 6]
    assert json.loads(turns[0].extra) == {"tag": "x", "tag (column 4)": "y"}


def test_a_stray_quote_or_delimiter_costs_one_row(read):
    turns, rejected = read("log.csv", 'chat_id,text\n1,"open\n1,a\n1,b,c\n1,"d"\n')
    assert [turn.text for turn in turns] == ["a", "d"]
    assert [(r.source_line, r.raw) for r in rejected] == [(2, '1,"open'), (4, "1,b,c")]


def test_quotes_are_text_in_an_unquoted_tsv(read):
    turns, _ = read("log.tsv", 'chat_id\ttext\n1\t"Dune" is good\n1\t"Is it?\n1\tYes\n')
    assert [turn.text for turn in turns] == ['"Dune" is good', '"Is it?', "Yes"]


def test_flags_map_columns_and_roles(write, read):
    content = "Ref,Who,Said,text\n1,Ann,hi,x\n1,System,hello,y\n"
    flags = {
        "column": {"dialogue_id": "ref", "role": "Who", "text": "Said"},
        "role": {"system": "assistant", "*": "user"},
    }
    turns, _ = read("log.csv", content, **flags)
    assert said(turns) == [("1", 0, "user", "hi"), ("1", 1, "assistant", "hello")]
    (split,) = plan_reading([write("log.csv", content)], ReadSettings(**flags))
    assert split.description == "CSV, one row a turn: dialogue_id=Ref, role=Who, text=Said"


def test_a_column_can_be_unmapped(read):
    turns, _ = read("log.csv", "chat_id,author,text\n1,Ann,hi\n", column={"role": ""})
    assert (turns[0].role, turns[0].extra) == ("user", '{"author":"Ann"}')


def test_values_as_pandas_and_databases_write_them(read):
    content = (
        '{"chat_id": 7.0, "turn": 2.0, "text": NaN, "domain": NaN, "timestamp": null}\n'
        '{"chat_id": 123456789012345678901234567890, "turn": "10", "text": 42, "reference": ""}\n'
    )
    turns, _ = read("log.jsonl", content)
    assert said(turns) == [
        ("123456789012345678901234567890", 10, "user", "42"),
        ("7", 2, "user", ""),
    ]
    assert {turn.domain or turn.reference or turn.timestamp for turn in turns} == {None}


def test_a_label_that_first_appears_late_is_read(read):
    turns, _ = read("log.jsonl", GOOD * 500 + '{"dialogue_id": "a", "text": "b", "reference": "c"}')
    assert turns[-1].reference == "c"


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_needs_its_flag(read, encoding):
    content = "chat_id,text\n1,Café\n1,Zoë\n".encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read("log.csv", content)
    assert [turn.text for turn in read("log.csv", content, encoding=encoding)[0]] == ["Café", "Zoë"]


@pytest.mark.parametrize(
    ("line", "reason", "raw"),
    [
        (b'{"text": ', "broken JSON", '{"text":'),
        (b"[1]", "not a JSON object", "[1]"),
        (b'{"dialogue_id": "a"}', "no text field", None),
        (b'{"dialogue_id": " ", "text": "a"}', "no dialogue id", None),
        (b'{"dialogue_id": "a", "text": {"b": 1}}', "--column text=", None),
        (b'{"dialogue_id": "a", "text": "b", "role": "elf"}', "--role 'elf=user'", None),
        (b'{"dialogue_id": "a", "text": "b", "turn": -1}', "whole number", None),
        (b'{"text": "\xff"}', "--encoding", '{"text": "\\xff"}'),
        (b'{"text": "\\ud83d"}', "lone surrogate", '{"text": "\\\\ud83d"}'),
        (b'{"text": "\\ude00"}', "lone surrogate", '{"text": "\\\\ude00"}'),
        pytest.param(b'{"a":' * 65 + b"1" + b"}" * 65, "64 levels", None, id="deep"),
        pytest.param(b"[" * 100_000, "64 levels", None, id="very deep"),
    ],
)
def test_a_bad_line_is_rejected_alone(read, line, reason, raw):
    turns, (rejected,) = read("log.jsonl", GOOD.encode() + line + b"\n" + GOOD.encode())
    assert [turn.source_line for turn in turns] == [1, 3]
    assert reason in rejected.reason
    assert (rejected.source_line, rejected.raw) == (2, raw or line.decode())


@pytest.mark.parametrize(
    ("name", "content"),
    [("log.jsonl", GOOD + '{"text": "@"}\n' + GOOD), ("log.csv", "chat_id,text\n1,@\n1,a\n1,b")],
)
def test_an_oversize_record_is_rejected_with_its_start(read, name, content):
    turns, (rejected,) = read(name, content.replace("@", "x" * (limits.MAX_RECORD_BYTES + 9)))
    assert len(turns) == 2
    assert (rejected.source_line, rejected.reason, len(rejected.raw)) == (2, limits.TOO_LARGE, 1000)


def test_a_broken_element_of_an_array_is_rejected_alone(read):
    turns, rejected = read("log.json", f'[{GOOD}, {{"text": oops}}, null, "a, b", [], {GOOD},]')
    assert [turn.source_line for turn in turns] == [1, 6]
    assert [r.raw for r in rejected] == ['{"text": oops}', "null", '"a, b"', "[]"]


def test_an_array_is_read_across_blocks(read):
    records = [{"dialogue_id": "a", "text": '"}\\' * (n % 90)} for n in range(4000)]
    assert [t.text for t in read("log.json", json.dumps(records))[0]] == [
        r["text"] for r in records
    ]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.json", GOOD * 2),
        ("log.jsonl", f"[{GOOD},{GOOD}]"),
        ("log.jsonl", GOOD.replace(",", ",\n") * 2),
        ("log.jsonl", GOOD.replace("\n", "\r") * 2),
        ("chat.log", GOOD * 2),
        ("chat.txt", "dialogue_id|text\na|fine\na|fine\n"),
    ],
)
def test_the_content_decides_where_the_name_does_not(read, name, content):
    turns, rejected = read(name, content)
    assert [turn.text for turn in turns] == ["fine", "fine"] and not rejected


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        (
            "log.csv",
            "chat_id,said\n1,a\n",
            {},
            "--column text=NAME; the columns are 'chat_id', 'sa",
        ),
        ("log.csv", "role,text\nuser,a\n", {}, "--column dialogue_id=NAME, or pass --dialogue-per"),
        ("log.jsonl", GOOD, {"column": {"role": "Who"}}, "no column 'Who'"),
        ("log.csv", "chat_id,role,text\n1,user,a\n1,elf,b\n1,elf,c\n", {}, "line 3: unknown role"),
        ("log.jsonl", GOOD, {"format": "yaml"}, "unknown --format yaml"),
        ("log.jsonl", "just words\n", {}, "does not read as JSON Lines"),
        ("log.json", f"[{GOOD},{GOOD}", {}, "record 3: the file is truncated"),
        ("log.parquet", GOOD, {}, "is not Parquet"),
        ("log.xlsx", b"PK\x03\x04", {}, "damaged or is not a workbook"),
        ("log.csv", b"PK\x03\x04", {}, "unzip it, or pass --format xlsx"),
        ("log.xls", b"\xd0\xcf\x11\xe0", {}, "save it as .xlsx or CSV"),
        ("log.jsonl", b"\x28\xb5\x2f\xfd\x00", {}, "add .zst to its name"),
        pytest.param("log.csv", "chat_id,text" + ",x" * 2**15 + "\n1,a", {}, "64 KiB", id="wide"),
        ("log.jsonl", "", {}, "no records"),
        ("log.csv", "chat_id,text\n", {}, "no records"),
    ],
)
def test_an_unusable_file_gets_one_line_with_the_cause(read, name, content, flags, message):
    with pytest.raises(InputError, match=message) as error:
        read(name, content, **flags)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    "flags", [{"encoding": "utf-9"}, {"timezone": "Mars"}, {"role": {"a": "b"}}]
)
def test_settings_are_checked(flags):
    with pytest.raises(ValueError, match=next(iter(flags))):
        ReadSettings(**flags)


@pytest.mark.parametrize("null", ["NULL", "\\N"])
def test_a_databases_null_is_no_id_and_no_label_but_is_text(read, null):
    content = "chat_id,text,reference,domain,utterance_type\n1,@,@,@,@\n@,b,,,\nNone,c,,-,\n"
    (first, last), (rejected,) = read("log.csv", content.replace("@", null))
    assert (first.text, first.reference, first.domain, first.utterance_type) == (null, *[None] * 3)
    assert (last.dialogue_id, last.domain) == ("None", "-")
    assert (rejected.source_line, rejected.reason) == (3, "no dialogue id")
    assert read("log.jsonl", [{"chat_id": null, "text": "a"}])[0][0].dialogue_id == null


@pytest.mark.parametrize("header", ["chat_id,text,role", "role,text,chat_id", "chat_id,role,text"])
def test_a_row_may_end_early_only_after_its_id_role_and_text(read, header):
    content = f"{header},note\nbot,bot\nbot,bot,bot\n"
    turns, (rejected,) = read("log.csv", content, dialogue_per_file=True)
    assert said(turns) == [("bot", 0, "assistant", "bot")]
    assert (rejected.source_line, rejected.raw) == (2, "bot,bot")


def test_quotes_that_pair_up_across_whole_tsv_rows_are_text(read):
    content = 'chat_id\ttext\n1\t"Is it?\n1\tYes\n\n2\tIt is 27"\n3\t"Two\nlines"\n'
    turns, rejected = read("log.tsv", content)
    assert not rejected
    assert [(turn.dialogue_id, turn.source_line, turn.text) for turn in turns] == [
        ("1", 2, '"Is it?'),
        ("1", 3, "Yes"),
        ("2", 5, 'It is 27"'),
        ("3", 6, "Two\nlines"),
    ]


def test_a_bad_byte_and_an_unknown_role_are_two_strays(read):
    good, elf = '{"chat_id": 1, "text": "Café"}\n', b'{"chat_id": 1, "text": "a", "role": "elf"}'
    turns, rejected = read("log.jsonl", b'{"text": "\xff"}\n' + good.encode() * 2 + elf)
    assert [turn.text for turn in turns] == ["Café"] * 2
    assert [rejection.source_line for rejection in rejected] == [1, 4]
