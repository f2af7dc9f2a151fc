import csv
import gzip
import io
import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipelines.readers import ReadSettings
from pipelines.readers.dialogues import assemble
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.fields.values import is_null
from pipelines.readers.reading import ReadCounts, read_split
from pipelines.readers.records import UNNUMBERED
from schemas import Rejected, Turn
from schemas.arrow import rejected_to_table, table_to_turns, turns_to_table

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

# A table's line ends are normalised, so only JSON and Parquet keep a carriage return.
letters = st.characters(codec="utf-8", exclude_characters="\r\ufeff")
texts = st.text(letters | st.sampled_from('",;\t\n\\{}[] '), max_size=12)
words = st.text(st.characters(categories=["L", "Nd"]), min_size=1, max_size=5)
roles = st.sampled_from(["user", "assistant", "system", "tool"])
times = st.datetimes(datetime(1990, 1, 1), datetime(2100, 1, 1), timezones=st.just(UTC))
rows = st.fixed_dictionaries(
    {
        "dialogue_id": words.filter(lambda word: not is_null(word)),
        "turn_index": st.integers(0, 10**6),
        "role": roles,
        "text": texts,
        "timestamp": times.map(datetime.isoformat),
        "note": texts,
    }
)


def as_json_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def as_table(records, **dialect):
    out = io.StringIO()
    writer = csv.DictWriter(out, records[0], **dialect)
    writer.writeheader()
    writer.writerows(records)
    return out.getvalue().encode()


def as_parquet(records):
    out = io.BytesIO()
    pq.write_table(pa.Table.from_pylist(records), out, row_group_size=2)
    return out.getvalue()


WRITERS = {
    "log.jsonl": as_json_lines,
    "log.jsonl.gz": lambda records: gzip.compress(as_json_lines(records)),
    "log.json": lambda records: json.dumps(records).encode(),
    "indented.json": lambda records: json.dumps(records, indent=2, ensure_ascii=False).encode(),
    "log.csv": as_table,
    "semicolons.csv": lambda records: as_table(records, delimiter=";"),
    "log.tsv": lambda records: as_table(records, delimiter="\t"),
    "log.parquet": as_parquet,
}


def read_all(path, split_bytes=2**20):
    counts = ReadCounts()
    splits = plan_reading([path], ReadSettings(), split_bytes)
    return [item for split in splits for item in read_split(split, counts)], counts


@pytest.mark.parametrize("name", WRITERS)
@seeded
@given(records=st.lists(rows, min_size=1, max_size=5))
def test_rows_round_trip(write, name, records):
    turns, counts = read_all(write(name, WRITERS[name](records)))
    assert counts == ReadCounts(*[len(records)] * 3)
    assert records == [
        {key: getattr(turn, key) for key in ("dialogue_id", "turn_index", "role", "text")}
        | {"timestamp": turn.timestamp.isoformat()}
        | json.loads(turn.extra)
        for turn in turns
    ]


@pytest.mark.parametrize("name", ["log.jsonl", "log.json", "log.parquet"])
@pytest.mark.parametrize(
    "keys", [("messages", "role", "content"), ("conversations", "from", "value")]
)
@seeded
@given(dialogues=st.lists(st.lists(st.tuples(roles, texts), min_size=1), min_size=1, max_size=3))
def test_message_lists_round_trip(write, name, keys, dialogues):
    outer, role, text = keys
    records = [{outer: [{role: r, text: t} for r, t in dialogue]} for dialogue in dialogues]
    turns, counts = read_all(write(name, WRITERS[name](records)))
    assert [[(turn.role, turn.text) for turn in found] for found in assemble(turns)] == dialogues
    assert counts == ReadCounts(len(dialogues), len(dialogues), len(turns))


def exchange(user, reference, reply):
    return {"usr": {"transcript": user, "transcript_complete": reference}, "sys": {"sent": reply}}


CORPORA = {
    "cgm.jsonl": lambda a, b, c, ref: [{"source": f"{a} $ {b} $ {c}", "target": ref, "tag": "e"}],
    "switch.jsonl": lambda a, b, c, ref: [{"sub_input": f"{a}${b}", "input": c, "gen_label": ref}],
    "canard.jsonl": lambda a, b, c, ref: [
        {"History": ["Article", "Section", a, b], "Question": c, "Rewrite": ref}
    ],
    "camrest.jsonl": lambda a, b, c, ref: [{"dial": [exchange(a, "", b), exchange(c, ref, "")]}],
    "corpus.txt": lambda *fields: "\t\t".join(fields),
}


@pytest.mark.parametrize("name", CORPORA)
@seeded
@given(first=words, reply=words, text=words, reference=words)
def test_examples_round_trip(write, name, first, reply, text, reference):
    turns, _ = read_all(write(name, CORPORA[name](first, reply, text, reference)))
    said = [(turn.role, turn.text, turn.reference) for turn in turns if turn.text]
    assert said[-3:] == [
        ("user", first, None),
        ("assistant", reply, None),
        ("user", text, reference),
    ]


GOOD = b'{"dialogue_id": "a", "text": "fine"}'
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=6),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(words, inner, max_size=2),
    max_leaves=3,
)
any_row = st.fixed_dictionaries(
    {"dialogue_id": values, "text": values},
    optional=dict.fromkeys(["turn_index", "role", "timestamp", "reference", "other"], values),
)
any_line = st.one_of(
    st.just(GOOD),
    st.just(b""),
    any_row.map(lambda row: json.dumps(row).encode()),
    st.binary(max_size=12).map(lambda junk: b"x" + junk.replace(b"\n", b"")),
)


@settings(seeded, max_examples=100)
@given(lines=st.lists(any_line, max_size=6), split_bytes=st.integers(40, 2000))
def test_each_line_is_a_turn_or_a_rejection_however_the_file_is_split(write, lines, split_bytes):
    lines = [GOOD] * 25 + lines
    path = write("log.jsonl", b"\n".join(lines))
    items, counts = read_all(path, split_bytes)
    assert [item.source_line for item in items] == [n for n, line in enumerate(lines, 1) if line]
    rejections = sum(isinstance(item, Rejected) for item in items)
    assert counts.records == counts.accepted + rejections == counts.turns + rejections
    assert (items, counts) == read_all(path)
    # Whatever was read can be stored: Arrow fails on a surrogate or a huge number.
    turns = [item for item in items if isinstance(item, Turn)]
    assert table_to_turns(turns_to_table(turns)) == turns
    assert len(rejected_to_table([i for i in items if isinstance(i, Rejected)])) == rejections


@settings(seeded, max_examples=100)
@given(st.lists(st.text('ab",', max_size=6), max_size=8))
def test_no_line_of_a_table_is_lost_to_quotes(write, cells):
    lines = [f"id{number},{cell}" for number, cell in enumerate(cells)]
    items, counts = read_all(write("log.csv", "\n".join(["dialogue_id,text", "a,b", *lines])))
    assert counts.records == len(items)
    held = " ".join(i.raw if isinstance(i, Rejected) else i.dialogue_id + i.text for i in items)
    assert all(held.count(f"id{number}") == 1 for number in range(len(cells)))


unordered = st.lists(
    st.tuples(st.sampled_from("ab"), st.integers(UNNUMBERED, 2), st.none() | times), max_size=8
).map(
    lambda drawn: [
        Turn(dialogue_id=name, turn_index=index, text=str(line), timestamp=time, source_line=line)
        for line, (name, index, time) in enumerate(drawn)
    ]
)


@seeded
@given(turns=unordered, random=st.randoms(use_true_random=False))
def test_assembly_keeps_every_turn_and_ignores_arrival(turns, random):
    dialogues = assemble(turns)
    assert assemble(random.sample(turns, len(turns))) == dialogues
    assert sorted(t.source_line for d in dialogues for t in d) == list(range(len(turns)))
    assert assemble(turn for dialogue in dialogues for turn in dialogue) == dialogues
