"""Records read the same inside an object, as an API returns them."""

import json

import pytest

from pipelines.readers import ReadSettings, read_dialogues
from tests.pipelines.products import MESSAGES, PRODUCTS, SPOKEN
from tests.pipelines.traces import TRACES

LOGS = PRODUCTS | TRACES


@pytest.mark.parametrize(
    "name",
    [
        *("intercom.jsonl", "responses_objects.jsonl", "langgraph.jsonl", "traces.jsonl"),
        *("litellm.jsonl", "otel.jsonl", "phoenix_rows.jsonl", "phoenix_roots.jsonl"),
    ],
)
def test_a_list_of_records_may_lie_in_an_object(said, name):
    assert said("log.json", json.dumps({"total": 2, "logs": LOGS[name]})) == [SPOKEN]


def test_so_may_questions_with_their_answers(said):
    pairs = zip(MESSAGES[::2], MESSAGES[1::2], strict=True)
    rows = [{"chat_id": 1, "question": q["content"], "answer": a["content"]} for q, a in pairs]
    assert said("log.jsonl", [{"logs": rows}]) == [SPOKEN]


def test_two_months_chats_under_one_id_are_two(said):
    chats = [{"id": 1, "date": f"2025-0{month}-01", "messages": MESSAGES[:2]} for month in (3, 4)]
    assert said("log.jsonl", [{"conversations": chats}]) == [SPOKEN[:2]] * 2


@pytest.mark.parametrize("column", [{}, {"messages": "data.chats"}])
def test_a_chat_is_named_by_its_id_or_its_place(write, column):
    chats = [{"uuid": "a", "messages": MESSAGES}, {"messages": MESSAGES}]
    path = write("log.jsonl", [{"data": {"chats": chats}}])
    (first, second), _ = read_dialogues(path, ReadSettings(column=column))
    assert first[0].dialogue_id == "a" and second[0].dialogue_id.endswith(":1.2")
    assert json.loads(second[3].source_place) == [["data", "chats", 1, "messages", 3, "content"]]


def test_each_of_several_lists_has_ids_of_its_own(said):
    lists = {name: [{"id": 1, "messages": MESSAGES[:n]}] for name, n in [("test", 2), ("train", 4)]}
    assert said("log.jsonl", [lists]) == [SPOKEN[:2], SPOKEN]
