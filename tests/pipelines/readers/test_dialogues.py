import io
import json
from pathlib import Path

import pytest

from pipelines.readers import ReadSettings, limits, read_dialogues
from pipelines.readers.dialogues import count_duplicates


def row(text, **fields):
    return {"dialogue_id": "a", "text": text, **fields}


def order(turns):
    return [(turn.turn_index, turn.text) for turn in turns]


def test_given_indices_are_kept_and_ordered_as_numbers(read):
    rows = [row("c"), row("b", turn="10"), row("a", turn="9"), row("again", turn=10)]
    turns, _ = read("log.jsonl", rows)
    assert order(turns) == [(9, "a"), (10, "b"), (10, "again"), (11, "c")]
    assert count_duplicates(turns) == 1


def test_a_turn_without_a_time_follows_the_line_before_it(read):
    turns, _ = read("log.jsonl", [row("b", ts=10), row("c"), row("a", ts=9), row("d", ts=10)])
    assert order(turns) == list(enumerate("abcd"))


def test_a_dialogue_may_be_spread_over_files(write):
    later = write("log-10.csv", "chat_id,text\nz,other\na,c\n")
    earlier = write("log-9.jsonl", [row("a"), row("x", dialogue_id="z"), row("b")])
    dialogues, _ = read_dialogues([later, earlier])
    assert list(map(order, dialogues)) == [list(enumerate("abc")), [(0, "x"), (1, "other")]]


def test_records_without_an_id_never_merge_across_files(write):
    chats = [write(f"{day}/chat.jsonl", [{"messages": [{"content": "a"}]}]) for day in "12"]
    tables = [write(f"{day}/chat.csv", "text\na\nb\n") for day in "12"]
    dialogues, _ = read_dialogues(chats + tables, ReadSettings(dialogue_per_file=True))
    assert sorted(map(len, dialogues)) == [1, 1, 2, 2]


def test_a_dialogue_over_the_limit_is_rejected_with_its_text(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DIALOGUE_TURNS", 2)
    turns, rejected = read("log.jsonl", [*map(row, "abc"), *[row("d", dialogue_id="z")] * 2])
    assert [turn.text for turn in turns] == ["d", "d"]
    assert [json.loads(rejection.raw)[0]["text"] for rejection in rejected] == list("abc")

    turns, (rejection,) = read(
        "chats.jsonl", [{"messages": [{"content": "a"}] * n} for n in (2, 3)]
    )
    assert len(turns) == 2 and rejection.reason == limits.TOO_MANY_TURNS


def test_records_of_one_dialogue_follow_each_other(read):
    def record(texts, *times):
        messages = [{"content": text, "ts": ts} for text, ts in zip(texts, times, strict=True)]
        return {"conversation_id": "a", "messages": messages}

    turns, _ = read("log.jsonl", [record("zy", None, None), record("xw", None, None)])
    assert order(turns) == list(enumerate("zyxw"))
    turns, _ = read("log.jsonl", [record("xw", None, 20), record("zyq", 10, 9, 30)])
    assert order(turns) == list(enumerate("zyqxw"))


def test_a_message_without_an_index_keeps_its_place_among_those_with_one(read):
    turns, _ = read("log.jsonl", [{"messages": [{"content": "b"}, {"content": "a", "turn": 5}]}])
    assert order(turns) == [(0, "b"), (5, "a")]


def test_one_path_needs_no_list(write):
    path = write("log.jsonl", [row("a")])
    expected = read_dialogues([path])
    assert read_dialogues(path) == read_dialogues(Path(path)) == expected
    assert read_dialogues(Path(path).parent.glob("*")) == expected


@pytest.mark.parametrize("given", [None, b"log.csv", {"log.csv": 1}, [row("a")], io.StringIO("a")])
def test_anything_but_paths_is_a_type_error(given):
    with pytest.raises(TypeError, match="takes a path"):
        read_dialogues(given)
