"""What each day writes, by ingest's own functions, with no pipeline and no model."""

import gzip
import json
import tempfile
from collections import Counter
from dataclasses import asdict
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.readers import ReadSettings
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.order import by_id
from pipelines.readers.reading import read_split
from pipelines.stages import stored_links
from pipelines.stages.continuing import LogKinds, as_history, go_on
from schemas import Rewrite


def written(*days, names=None):
    """Each day's new rows. It also checks that every turn read is written or counted."""
    links, rows = [], []
    for number, records in enumerate(days):
        name = names[number] if names else f"{number}.jsonl"
        data = "".join(json.dumps(record) + "\n" for record in records).encode()
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, name).write_bytes(gzip.compress(data) if name.endswith("gz") else data)
            [split] = plan_reading([folder], ReadSettings())
            turns = [type(t)(**asdict(t) | {"source_file": name}) for t in read_split(split)]
        kinds = LogKinds({name} if LogKinds.of([split]).row_logs else set())
        linked, kept = stored_links.link_after(turns, links, kinds.row_logs)
        links.append(stored_links.from_table(stored_links.to_table(kept)))
        dialogues = list(go_on(linked.turns, by_id(map(as_history, sum(rows, []))), kinds))
        new = [turn for dialogue in dialogues for turn in dialogue.turns]
        left_out = linked.repeated + sum(each.repeated + each.relinked for each in dialogues)
        assert len(turns) + linked.copied == len(new) + left_out
        rows.append([Rewrite(**asdict(t), rewrite=t.text, status="unchanged") for t in new])
    return rows


def texts(*days, **more):
    return " ".join("".join(row.text for row in rows) or "-" for rows in written(*days, **more))


def message(text):
    return {"role": "assistant" if text.isupper() else "user", "content": text}


def second(text):
    """Letters are said in the alphabet's order, each at its own time."""
    return f"2024-03-05T10:{ord(text.lower()) - 96:02d}:{10 + text.isupper()}"


def rows(said, time=lambda _: None, name="c"):
    return [message(text) | {"chat_id": name, "ts": time(text)} for text in said]


def chat(said, name="c", time=None):
    return [{"id": name, "created_at": time, "messages": list(map(message, said))}]


KINDS = {
    "timed": lambda said: rows(said, second),
    "dated": lambda said: rows(said, lambda _: "2024-03-05"),
    "untimed": rows,
    "chats": chat,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("days", "new"),
    [
        ("aAbB aAbB", "aAbB -"),
        ("aAbB aAbBcC", "aAbB cC"),
        ("aAcC abAcCd abAcCde", "aAcC bd e"),
        ("aAbB aAxBy aAxByz", "aAbB xy z"),
        ("aAbB abBc", "aAbB c"),
        ("aAbBc aAbBd", "aAbBc d"),
        ("aAbBcC BcCd", "aAbBcC d"),
        ("aAbBcC aAbB", "aAbBcC -"),
    ],
    ids=["same", "grown", "late", "edited", "deleted", "last deleted", "window", "older"],
)
def test_only_what_is_new_is_written(kind, days, new):
    assert texts(*map(KINDS[kind], days.split())) == new


@pytest.mark.parametrize("kind", ["dated", "untimed"])
@pytest.mark.parametrize(
    "days", ["AyB y", "Ay y", "AyAy AyAy", "hH hHx", "aybc abcy", "hHbXc hHbY"]
)
def test_a_short_run_that_could_be_either_is_kept(kind, days):
    expected = "aybc y" if days == "aybc abcy" else days
    assert texts(*map(KINDS[kind], days.split())) == expected


def test_a_yes_in_the_same_minute_is_a_turn():
    minute = "2024-03-05T10:04"
    assert texts(rows("yB", lambda _: minute), rows("y", lambda _: minute)) == "yB y"


def test_an_export_without_the_times_of_the_last_is_aligned():
    assert texts(rows("aAbB", second), rows("aAbBc")) == "aAbB c"


def test_short_dialogues_are_known_in_an_export_of_them_all():
    first = rows("aA", name="1") + rows("b", name="2")
    assert texts(first, [*rows("x", name="0"), *first, *rows("B", name="2")]) == "aAb xB"
    assert texts(chat("aA"), chat("bB", name="b") + chat("aA")) == "aA bB"


def test_an_export_of_them_all_may_have_an_edit():
    def export(*chats):
        return [row for name, said in enumerate(chats) for row in rows(said, name=name)]

    assert texts(export("aAbB", "pPqQ", "xX"), export("aAbB", "pPzQ", "xXy")) == "aAbBpPqQxX zy"


def test_a_messages_own_id_tells_a_repeat_from_a_second_yes():
    said = [row | {"messageId": f"m{number}"} for number, row in enumerate(rows("Ayy"))]
    assert texts(said[:2], said[1:]) == texts(said[:2], said[2:]) == "Ay y"


def test_a_files_name_and_lines_show_a_repeat_only_if_it_grew():
    assert texts(rows("y"), rows("yA"), names=["log.jsonl", "log.jsonl.gz"]) == "y A"
    assert texts(rows("yA"), rows("yB"), names=["log.jsonl"] * 2) == "yA yB"


def test_a_logs_own_indices_are_kept():
    said = [row | {"turn": 10 * number} for number, row in enumerate(rows("yyy"))]
    assert [row.turn_index for row in written(said[:2], said[1:])[1]] == [20]


def test_another_months_chat_has_one_id_whichever_export_it_comes_in():
    march, april = chat("aA", time="2024-03-05T10:00"), chat("aAb", time="2024-04-05T10:00")
    _, new, again, alone = written(march, april, march + april, april)
    assert [row.dialogue_id for row in new] == ["c/2024-04-05"] * 3 and again == alone == []


@pytest.mark.parametrize("names", [None, ["log.jsonl"] * 3])
@pytest.mark.parametrize(("later", "new"), [("aAbB", "aAbB"), ("aAbBcC", "cC")])
def test_a_month_later_a_chat_goes_on_only_if_it_has_grown(later, new, names):
    march, april = chat("aAbB", time="2024-03-05T10:00"), chat(later, time="2024-04-05T10:00")
    assert texts(march, april, march + april, names=names) == f"aAbB {new} -"


def test_two_chats_that_go_on_from_one_take_distinct_indices():
    first, later = (chat(said, time=f"2024-03-{day}") for said, day in [("aA", 10), ("cC", 16)])
    _, new = written(first, chat("bB", time="2024-03-04") + later)
    assert [(row.dialogue_id, row.turn_index) for row in new] == [("c", n) for n in range(2, 6)]


def node(text, parent):
    return message(text) | {"id": text, "parent_id": parent}


def test_a_path_of_a_tree_keeps_its_id_as_it_grows():
    days = [[node("a", None), node("A", "a")], [node("X", "a")], [node("b", "A"), node("x", "X")]]
    found = [[(row.dialogue_id, row.text) for row in day] for day in written(*days)[1:]]
    assert found == [[("a/X", "a"), ("a/X", "X")], [("a", "b"), ("a/X", "x")]]


def test_a_log_of_requests_may_be_replaced_under_its_name():
    def request(said):
        return {"session_id": "s", "messages": [*map(message, said[:-1])], "response": said[-1]}

    days = [[request(said)] for said in ("aA", "aAyB", "aAyByC")]
    assert texts(*days, names=["log.jsonl"] * 3) == "aA yB yC"


def log_of(kind, turns):
    """The records of interleaved dialogues, from each turn's dialogue and words."""
    chats, records = {}, []
    for number, (name, text) in enumerate(turns):
        said = chats.setdefault(name, [])
        time = f"2024-03-05T10:00:{number + 1:02d}"
        asked = message(text if said else name)
        if kind in ("requests", "session"):
            sent = [*said, asked]
            said += [asked, message(text.upper())]
            own = {"session_id": name} if kind == "session" else {"request_id": f"r{number}"}
            record = {"messages": sent, "response": text.upper(), "timestamp": time} | own
        else:
            said.append(asked | {"role": ("user", "assistant")[len(said) % 2]})
            parent = f"{name}{len(said) - 1}" if len(said) > 1 else None
            record = {
                "timed": said[-1] | {"chat_id": name, "ts": time},
                "indexed": said[-1] | {"chat_id": name, "turn": len(said)},
                "chain": said[-1] | {"id": f"{name}{len(said)}", "parent_id": parent},
            }[kind]
        records.append(record)
    return records


def dialogues_in(days):
    in_order = sorted(sum(days, []), key=lambda row: (row.dialogue_id, row.turn_index))
    return Counter(tuple((r.role, r.text) for r in each) for each in by_id(in_order).values())


@pytest.mark.parametrize("kind", ["timed", "indexed", "chain", "requests", "session"])
@settings(derandomize=True, database=None, deadline=None, max_examples=20)
@given(
    turns=st.lists(
        st.tuples(st.sampled_from("abc"), st.sampled_from("yn")), min_size=6, max_size=14
    ),
    cuts=st.sets(st.integers(4, 13), min_size=1, max_size=3),
    overlaps=st.lists(st.integers(0, 14), min_size=4, max_size=4),
)
def test_any_split_into_overlapping_days_gives_one_runs_turns(kind, turns, cuts, overlaps):
    log = log_of(kind, turns)
    bounds = pairwise([0, *sorted(cut for cut in cuts if cut < len(log)), len(log)])
    days = [log[max(a - back, 0) : b] for (a, b), back in zip(bounds, overlaps, strict=False)]
    assert dialogues_in(written(*days)) == dialogues_in(written(log))


@settings(derandomize=True, database=None, deadline=None, max_examples=30)
@given(size=st.integers(4, 20), cuts=st.lists(st.tuples(st.integers(3, 20), st.integers(0, 20))))
def test_days_without_times_that_overlap_by_a_long_run_or_not_at_all(size, cuts):
    said, days, done = "aAbBcCdDeEfFgGhHiIjJ"[:size], [], 0
    for end, back in sorted(dict([*cuts[:3], (20, 3)]).items()):
        days.append(rows(said[max(done - back, 0) if back >= 3 else done : end]))
        done = min(end, size)
    assert texts(*filter(None, days)).replace(" ", "").replace("-", "") == said
