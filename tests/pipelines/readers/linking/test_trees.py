import random

import pytest

from pipelines.readers import limits, read_dialogues
from tests.pipelines.products import table

TREE = [("q", None), ("a1", "q"), ("a2", "q"), ("q1", "a1"), ("q2", "a2")]
PATHS = [["user: q", "assistant: a1", "user: q1"], ["user: q", "assistant: a2", "user: q2"]]


def message(name, parent, key="parent_id"):
    role = "prompter" if name[0] == "q" else "assistant"
    return {"message_id": name, key: parent, "role": role, "text": name}


def nested(name):
    replies = [nested(child) for child, parent in TREE if parent == name]
    return {key: v for key, v in message(name, None).items() if v} | {"replies": replies}


@pytest.mark.parametrize(
    "records",
    [
        [message(*node) | {"message_tree_id": "t"} for node in TREE],
        [message(*node) | {"conversation_id": "t"} for node in reversed(TREE)],
        [{"message_tree_id": "t", "prompt": nested("q")}],
        [{"id": "t", "messages": [message(*node) for node in TREE]}],
    ],
    ids=["rows", "rows backwards", "nested", "list"],
)
def test_with_no_live_branch_each_path_is_a_dialogue(said, read, records):
    assert said("log.jsonl", records) == PATHS
    assert {turn.dialogue_id for turn in read("log.jsonl", records)[0]} == {"t/q1", "t/q2"}


def test_a_nested_tree_may_be_its_root_alone(said):
    assert said("log.jsonl", [{"message_tree_id": "t", "prompt": nested("q1")}]) == [["user: q1"]]


def test_reply_chains_become_dialogues_across_files_in_any_order(write, tmp_path):
    rows = [
        [10 * chain + n, n % 2 == 0, f"{chain}.{n}", f"{10 * chain + n - 1}.0" if n else ""]
        for chain in (1, 2, 3)
        for n in range(4)
    ]
    random.Random(0).shuffle(rows)
    for name, half in ("a.csv", rows[:6]), ("b.csv", rows[6:]):
        write(name, table("tweet_id,inbound,text,in_response_to_tweet_id", *half))
    dialogues, _ = read_dialogues(tmp_path)
    assert [[(t.dialogue_id, t.turn_index, t.role, t.text) for t in d] for d in dialogues] == [
        [(f"{chain}0", n, ("user", "assistant")[n % 2], f"{chain}.{n}") for n in range(4)]
        for chain in (1, 2, 3)
    ]


@pytest.mark.parametrize("key", ["parent_id", "reply_to"])
def test_replies_within_a_plain_chat_do_not_split_it(said, key):
    chat = [("q1", None), ("a1", "q1"), ("q2", None), ("a2", "q2")]
    records = [message(*node, key) | {"chat_id": 1} for node in chat]
    assert [len(turns) for turns in said("log.jsonl", records)] == [4]


def test_circles_orphans_and_repeated_ids_lose_no_message(said):
    nodes = [("q1", "a1"), ("a1", "q1"), ("q2", "q2"), ("q3", "gone"), ("q3", None)]
    found = said("log.jsonl", [message(*node) for node in nodes])
    assert sorted(found) == [["user: q1", "assistant: a1"], ["user: q2"], *[["user: q3"]] * 2]


def test_a_tree_with_too_many_paths_is_rejected_alone(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TREE_TURNS", 5)
    turns, rejected = read("log.jsonl", [message(*node) for node in [*TREE, ("q9", None)]])
    assert [turn.text for turn in turns] == ["q9"]
    assert [each.reason for each in rejected] == [limits.TOO_MANY_BRANCHES] * 5
