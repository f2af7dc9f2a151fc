"""Records and tables come back as they were. A stand-in for the model replaces "he"."""

import csv
import dataclasses
import io
import json
import re
import zipfile
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl.xml.constants import SHARED_STRINGS

from pipelines.readers import ReadSettings, read_dialogues
from pipelines.readers.dialogues import assemble
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.linking.link import link, row_logs_of
from pipelines.readers.reading import read_split
from pipelines.stages.stored_links import repeats_of
from pipelines.writers.filetypes import WRITERS
from pipelines.writers.index import Index, Run
from pipelines.writers.older_runs import TextIndex
from pipelines.writers.originals import items_of
from pipelines.writers.sources import style_of
from schemas import Edit, Rewrite, Turn
from schemas.errors import InputError
from tests.pipelines.products import MESSAGES, PRODUCTS, Q1, Q2, parts, table
from tests.pipelines.traces import TRACES

NAME = "Herbert & Co"
REWRITE = Q2.replace(" he ", f" {NAME} ")


def rewritten(turn, edit):
    found = re.finditer(r"\bhe\b", turn.text) if edit and turn.role == "user" else ()
    edits = tuple(Edit(*match.span(), NAME) for match in found)
    status = "rewritten" if edits else "unchanged" if turn.role == "user" else "skipped"
    text = re.sub(r"\bhe\b", NAME, turn.text) if edits else turn.text
    return Rewrite(
        **dataclasses.asdict(turn), rewrite=text, status=status, edits=edits, confidence=0.5
    )


@pytest.fixture
def export(tmp_path):
    def export(name, content, to=None, replace=False, edit=True, is_old=False, exact=False):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (path := tmp_path / name).write_bytes(content.encode() if type(content) is str else content)
        [log], out = plan_reading([str(path)], ReadSettings()), io.BytesIO()
        items = list(read_split(log))
        linked = link([item for item in items if isinstance(item, Turn)], row_logs_of([log]))
        rejected = [item for item in items if not isinstance(item, Turn)]
        rows = [[rewritten(turn, edit) for turn in turns] for turns in assemble(linked.turns)[::-1]]
        run = Run(rows, repeats_of(linked))
        with closing(TextIndex(rows, rejected) if is_old else Index([run], rejected)) as index:
            style = dataclasses.replace(style_of([log]), is_exact=exact)
            WRITERS[to or path.suffix](items_of(log, index, replace), style, out)
            assert index.unplaced == index.uncovered == 0
        return out.getvalue()

    return export


def parsed(name, content):
    if isinstance(content, list):
        return content
    text = content if isinstance(content, str) else content.decode()
    if name.endswith("sv"):
        delimiter = "\t" if name.endswith("tsv") else ","
        return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
    lines = text.split("\n")[:-1]
    return json.loads(text) if name.endswith(".json") else list(map(json.loads, lines))


@pytest.mark.parametrize("name", PRODUCTS)
def test_replacing_changes_the_turn_and_nothing_else(export, name):
    before = json.dumps(parsed(name, PRODUCTS[name]))
    after = json.dumps(parsed(name, export(name, PRODUCTS[name], replace=True)))
    # A summary of the last message, a prompt and an echo of the question are no turns.
    if name == "rasa.json":
        before, after = (each.replace(Q2, "copy", 1) for each in (before, after))
    elif name in ("dify_table.csv", "dialogflow.jsonl"):
        before, after = ("copy".join(each.rsplit(Q2, 1)) for each in (before, after))
    new = REWRITE.replace("&", "&amp;") if name.startswith(("intercom", "slack")) else REWRITE
    assert after == before.replace(Q2, new) != before


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_rewrite_beside_the_content_leaves_the_dialogue_as_it_was(export, tmp_path, name):
    (path := tmp_path / f"out.{name}").write_bytes(out := export(name, PRODUCTS[name]))
    assert REWRITE in out.decode()
    then, now = (read_dialogues(each)[0] for each in (tmp_path / name, path))
    assert sorted([(t.role, t.text) for t in turns] for turns in now) == sorted(
        [(t.role, t.text) for t in turns] for turns in then
    )


@pytest.mark.parametrize("name", ["chatgpt.json", "langgraph.jsonl", "litellm_spend.csv"])
def test_a_run_that_stored_no_places_exports_the_same(export, name):
    assert export(name, PRODUCTS[name], is_old=True) == export(name, PRODUCTS[name])


def test_an_older_runs_html_is_found_though_it_is_now_read_plainly(tmp_path):
    (path := tmp_path / "log.csv").write_text(
        table("chat_id,role,body", [1, "user", f"<p>{Q2}</p>"])
    )
    [[turn]], _ = read_dialogues(path, ReadSettings(text_format="html"))
    [log] = plan_reading([str(path)], ReadSettings())
    with closing(TextIndex([[rewritten(turn, True)]], [])) as index:
        [item] = items_of(log, index, True)
        assert index.unplaced == index.uncovered == 0
    assert item.record["body"] == "<p>When was Herbert &amp; Co born?</p>"


def test_messages_keep_their_nulls_calls_and_unknown_fields(export):
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}], "weight": 0}
    picture = [*parts("And he?"), {"type": "image_url"}, *parts("Is he tall?")]
    record = {"messages": [call, {"role": "user", "content": picture}], "tools": None}
    [beside] = parsed("", export("log.jsonl", [record]))
    assert beside["messages"][1].pop("rewrite") == f"And {NAME}?\nIs {NAME} tall?"
    assert beside == record
    [replaced] = parsed("", export("log.jsonl", [record], replace=True))
    assert replaced == json.loads(json.dumps(record).replace(" he", f" {NAME}"))


def test_a_repeated_history_has_the_rewrites_of_its_first_request(export):
    more = [*MESSAGES, {"role": "user", "content": "Thanks."}]
    requests = [{"messages": more[:n], "response": more[3]["content"]} for n in (3, 5)]
    _, last = parsed("", export("log.jsonl", requests))
    assert [m.get("rewrite") for m in last["messages"]] == [Q1, None, REWRITE, None, "Thanks."]


def test_html_keeps_its_tags(export):
    markup = '<div>Is <a href="he">he</a>&nbsp;in?<br>Was he</div>'
    [row] = parsed("", export("log.jsonl", [{"chat_id": 1, "html_body": markup}], replace=True))
    name = "Herbert &amp; Co"
    assert row["html_body"] == f'<div>Is <a href="he">{name}</a>&nbsp;in?<br>Was {name}</div>'


def test_slack_keeps_its_entities(export):
    message = {"type": "message", "user": "U1", "ts": "1.5", "text": "<@U2> is he &lt; <#C|he>?"}
    [row] = parsed("", export("log.jsonl", [message], replace=True))
    assert row["text"] == "<@U2> is Herbert &amp; Co &lt; <#C|Herbert &amp; Co>?"


def test_a_transcript_keeps_its_labels_and_line_ends(export):
    said = "User: Is he in?\r\nAI: Is he?\r\n\r\nUser:  Was he\r\nout?"
    new = f"User: Is {NAME} in?\r\nAI: Is he?\r\n\r\nUser:  Was {NAME}\r\nout?"
    content = table("id,transcript", [1, said])
    assert parsed("csv", export("log.csv", content, replace=True))[1] == ["1", new]
    assert parsed("csv", export("log.csv", content))[1] == ["1", said, new]
    assert parsed("", export("log.jsonl", [{"text": said}], replace=True)) == [{"text": new}]
    assert NAME in export("log.txt", said, to=".jsonl").decode()


@pytest.mark.parametrize("name", TRACES)
def test_traces_get_their_rewrites(export, tmp_path, name):
    assert REWRITE in export(name, TRACES[name]).decode()
    (path := tmp_path / f"out.{name}").write_bytes(export(name, TRACES[name], replace=True))
    [turns], _ = read_dialogues(path)
    assert [turn.text for turn in turns if turn.role == "user"] == [Q1, REWRITE]


def test_a_table_keeps_its_columns_values_and_order(export):
    content = (
        "\ufeff;Chat ID;role;text;status;tag;tag\r\n"
        '0;007;user;"Is he\r\nin?";open;-5;x\r\n'
        "1;;user;Lost;open;;\r\n"
        "2;003;bot;=1+1;shut;@a;\r\n"
        '3;003;"bot\r\n'
    )
    assert export("log.csv", content).decode() == (
        '\ufeff;Chat ID;role;text;status;tag;tag;rewrite;cgm_status;"confidence"\r\n'
        f'0;007;user;"Is he\r\nin?";open;-5;x;"Is {NAME}\nin?";rewritten;0.5\r\n'
        "1;;user;Lost;open;;;;rejected;\r\n"
        "2;003;bot;'=1+1;shut;'@a;;'=1+1;skipped;0.5\r\n"
        '3;003;"""bot";;;;;;rejected;\r\n'
    )


def test_parquet_keeps_its_types(export):
    source = pa.table(
        {
            "chat_id": pa.array([2, 1], pa.int16()),
            "text": pa.array(["Is he in?", None], pa.large_string()),
            "seen": pa.array([10**18 + 1, None], pa.timestamp("ns", "Asia/Seoul")),
            "price": [Decimal("1.50"), None],
            "tags": pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        }
    )
    pq.write_table(source, saved := io.BytesIO())
    out = pq.read_table(io.BytesIO(export("log.parquet", saved.getvalue())))
    assert out.select(source.column_names).equals(pq.read_table(saved))
    assert out["rewrite"].to_pylist() == [f"Is {NAME} in?", ""]


def test_nested_parquet_gains_a_field_and_mixed_values_become_json(export):
    pq.write_table(pa.Table.from_pylist([{"messages": MESSAGES}]), saved := io.BytesIO())
    [row] = pq.read_table(io.BytesIO(export("log.parquet", saved.getvalue()))).to_pylist()
    assert [message["rewrite"] for message in row["messages"]] == [Q1, None, REWRITE, None]
    rows = [{"chat_id": 1, "text": "a", "n": n, "none": {}} for n in (1, [2])]
    out = pq.read_table(io.BytesIO(export("log.jsonl", rows, to=".parquet"))).to_pydict()
    assert (out["chat_id"], out["n"], out["none"]) == ([1, 1], ["1", "[2]"], ["{}", "{}"])


def test_a_workbook_has_typed_values_and_no_formula(export):
    rows = [{"chat_id": 10**18, "text": "=he\x0b", "n": 1.5}]
    sheet = openpyxl.load_workbook(io.BytesIO(export("log.jsonl", rows, to=".xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet[2][:4]] == [
        (str(10**18), "s"),
        ("=he_x000B_", "s"),
        (1.5, "n"),
        (f"={NAME}_x000B_", "s"),
    ]


@pytest.mark.parametrize("text", ["x" * 2**15, "😀" * 2**14, "x\x01" * 5000], ids=len)
def test_a_cell_that_a_workbook_would_cut_is_refused(export, text):
    with pytest.raises(InputError, match="export to .csv"):
        export("log.jsonl", [{"chat_id": 1, "text": text}], to=".xlsx")


def texts_in(path, content):
    path.write_bytes(content)
    [turns], _ = read_dialogues(path)
    return turns[0].dialogue_id, [turn.text for turn in turns]


def test_a_workbook_reads_back_with_the_escapes_that_were_typed(export, tmp_path):
    typed = ["It shows _x000D_ here", "_x005F_x0041_x000a_", "_x0001\x0b", "😀" * (2**14 - 1)]
    out = export("log.jsonl", [{"chat_id": "a", "text": text} for text in typed], to=".xlsx")
    assert openpyxl.load_workbook(io.BytesIO(out)).active["B2"].value == (
        "It shows _x005F_x000D_ here"
    )
    assert texts_in(tmp_path / "out.xlsx", out) == ("a", typed)


def test_a_typed_escape_survives_the_table_of_strings_that_excel_writes(export, tmp_path):
    ours = zipfile.ZipFile(io.BytesIO(export("a.jsonl", [{"chat_id": "a", "text": "?"}], ".xlsx")))
    parts = {name: ours.read(name) for name in ours.namelist()}
    sheet, strings = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
    parts[sheet] = parts[sheet].replace(b'"inlineStr"><is><t>?</t></is>', b'"s"><v>0</v>')
    parts[strings] = (
        b'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">'
        b"<si><t>_x005F_x000D_ or_x000D_\nx005F_</t></si></sst>"
    )
    listed = f'<Override PartName="/{strings}" ContentType="{SHARED_STRINGS}"/></Types>'
    parts["[Content_Types].xml"] = parts["[Content_Types].xml"].replace(
        b"</Types>", listed.encode()
    )
    with zipfile.ZipFile(saved := io.BytesIO(), "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    assert texts_in(tmp_path / "a.xlsx", saved.getvalue()) == ("a", ["_x000D_ or\nx005F_"])


FORMULAS = ["@Acme hi", "'--force' fails", "'tis", "-5", "+1 thanks", " =1,2"]


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("to", [".csv", ".tsv"])
def test_guards_are_written_unless_exact_and_never_read_back(export, tmp_path, to, replace):
    content = table("chat_id,text,@note", *(["-a", text, ""] for text in FORMULAS))
    assert texts_in(tmp_path / "own.csv", content.encode()) == ("-a", FORMULAS)
    guarded = ["'@Acme hi", "''--force' fails", "'tis", "-5", "'+1 thanks", "' =1,2"]
    for exact, expected in (False, guarded), (True, FORMULAS):
        out = export("log.csv", content, to, replace, exact=exact)
        assert [row[1] for row in parsed(to, out)[1:]] == expected
        assert texts_in(tmp_path / f"out{to}", out) == ("-a", FORMULAS)
    once = export("log.csv", content, replace=True)
    assert export("again.csv", once, replace=True) == once


@pytest.mark.parametrize("header", ['"chat_id","text"', 'chat_id,"message text"'])
def test_another_programs_apostrophe_is_text(tmp_path, header):
    assert texts_in(tmp_path / "log.csv", f"{header}\n1,'=q\n".encode()) == ("1", ["'=q"])


@pytest.mark.parametrize("replace", [False, True])
def test_a_rejected_row_comes_back_whole(export, replace):
    rows = [b'"open', b"Yes, I paid, twice", b"caf\xe9", b"Hi", b"Bye"]
    content = b"chat_id,role,text\n" + b"".join(b"c,user,%s\n" % row for row in rows)
    out = parsed("csv", export("log.csv", content, replace=replace))
    assert [row[2] for row in out[1:]] == ['"open', "Yes, I paid, twice", "caf\\xe9", "Hi", "Bye"]
    assert {len(row) for row in out} == {3 if replace else 6}


def test_rejected_json_is_kept_where_the_file_stays_valid(export):
    lines = ['{"chat_id": 1, "text": "Hi"}', '{"chat_id": 1, "text": "cut \\ud83d"}', '{"chat']
    content = "".join(line + "\n" for line in lines)
    assert export("log.jsonl", content, replace=True).decode().splitlines() == lines[:2]
    rows = parsed("csv", export("log.jsonl", content, to=".csv"))
    assert [row[-1] for row in rows] == ["raw", "", *lines[1:]]


NUMBERS = '"sum": 98765432109876543.21, "e": 1e999, "price": 1.50, "z": -0, "k": 1, "k": 2E3'


@pytest.mark.parametrize("replace", [False, True])
@pytest.mark.parametrize("form", ["row", "messages", "cell"])
def test_numbers_and_repeated_keys_come_back_as_they_were_written(export, form, replace):
    message = f'{{"role": "user", "content": "Is he in?", {NUMBERS}}}'
    name, content = {
        "row": ("log.jsonl", f'{{"chat_id": 1, {message[1:]}\n'),
        "messages": ("log.json", f'[{{"messages": [\n{message}]}}]'),
        "cell": ("log.csv", table("id,messages", [1, f"[{message}]"])),
    }[form]
    out = export(name, content, replace=replace).decode().replace('""', '"')
    assert NUMBERS in out and NAME in out


def test_a_table_has_a_number_as_text_rather_than_round_it(export, monkeypatch):
    monkeypatch.setattr("pipelines.writers.filetypes.parquet._GROUP_ROWS", 1)
    row = '{"chat_id": 1, "text": "a", "id2": %s, "x": 0.30000000000000004, ' + NUMBERS + "}\n"
    content, texts = row % (2**53 + 1) + row % 0.5, ["98765432109876543.21", "1e999"]
    cells = parsed("csv", export("log.jsonl", content, to=".csv"))[1]
    assert cells[4:9] == [*texts, "1.50", "-0", "2E3"]
    expected = [str(2**53 + 1), 0.30000000000000004, *texts, 1.5, 0, 2000]
    book = openpyxl.load_workbook(io.BytesIO(export("log.jsonl", content, to=".xlsx")))
    assert list(list(book.active.values)[1][2:9]) == expected
    stored = pq.read_table(io.BytesIO(export("log.jsonl", content, to=".parquet")))
    assert list(stored.to_pylist()[0].values())[2:9] == expected


def test_a_tables_numbers_make_valid_json(export):
    row = {"chat_id": 1, "text": "a", "x": [float("nan"), float("-inf")], "sum": Decimal("1.50")}
    pq.write_table(pa.Table.from_pylist([row]), saved := io.BytesIO())
    out = export("log.parquet", saved.getvalue(), to=".jsonl", replace=True)
    assert out == b'{"chat_id": 1, "text": "a", "x": [null, "-Infinity"], "sum": 1.50}\n'


def test_a_workbook_comes_back_sheet_by_sheet(export):
    book, saved = openpyxl.Workbook(write_only=True), io.BytesIO()
    rows = [("chat_id", "text", "ts"), (7, "Hi", datetime(2025, 4, 1, 9))]
    for title in "March", "April":
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(saved)
    out = openpyxl.load_workbook(io.BytesIO(export("log.xlsx", saved.getvalue(), replace=True)))
    assert {sheet.title: list(sheet.values) for sheet in out} == {"March": rows, "April": rows}


def test_a_corpus_gets_its_rewrites_too(export):
    example = {"History": ["Dune", "Author", Q1, "Herbert."], "Question": Q2, "Rewrite": "x"}
    assert parsed("", export("log.jsonl", [example]))[0]["rewrite"] == REWRITE
    user = {"transcript": Q2, "transcript_complete": "x"}
    [out] = parsed("", export("log.jsonl", [{"dial": [{"usr": user, "sys": {"sent": "a"}}]}]))
    assert out["dial"][0]["usr"] == user | {"rewrite": REWRITE}


seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
letters = st.characters(codec="utf-8", exclude_characters="\ufeff") | st.sampled_from('",;\n\r{[ ')
texts = st.text(letters, max_size=8)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("k"), inner),
    max_leaves=3,
)
roles = st.sampled_from(["user", "assistant", "tool"])
messages = st.fixed_dictionaries(
    {"role": roles, "content": st.none() | texts | texts.map(parts)}, optional={"other": values}
)


@pytest.mark.parametrize("name", ["log.jsonl", "log.json"])
@seeded
@given(
    records=st.lists(
        st.fixed_dictionaries({"messages": st.lists(messages, max_size=3), "other": values}),
        min_size=1,
        max_size=3,
    )
)
def test_with_no_edits_records_come_back(export, name, records):
    content = json.dumps(records, indent=1) if name == "log.json" else records
    assert parsed(name, export(name, content, replace=True, edit=False)) == records
    beside = parsed(name, export(name, content, edit=False))
    for message in (message for record in beside for message in record["messages"]):
        assert (message.pop("rewrite", None) is not None) == (message["role"] == "user")
    assert beside == records


@seeded
@given(rows=st.lists(st.tuples(st.sampled_from("ab"), roles, texts, texts), min_size=1, max_size=5))
def test_with_no_edits_a_table_comes_back(export, rows):
    rows = [[name, role, f"x{text}", f"x{note}"] for name, role, text, note in rows]
    content = table("chat_id,role,text,note", *rows)
    assert parsed("csv", export("log.csv", content, replace=True, edit=False))[1:] == rows
    assert [row[:4] for row in parsed("csv", export("log.csv", content, edit=False))[1:]] == rows
