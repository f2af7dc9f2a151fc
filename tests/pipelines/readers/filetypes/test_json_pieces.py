"""An array inside one object is read element by element where it cannot be read whole."""

import json

import pytest

from pipelines.readers import ReadSettings, limits
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.reading import ReadCounts, read_split
from schemas.errors import InputError

TEXTS = [f"Order {number}" for number in range(20)]
MESSAGES = [{"role": "user", "content": text} for text in TEXTS]
CHATS = [{"id": f"c{n:02d}", "messages": [message]} for n, message in enumerate(MESSAGES)]
ROWS = [message | {"chat_id": n // 10} for n, message in enumerate(MESSAGES)]
OBJECTS = {
    "chats": ({"tags": ["a"], "conversations": CHATS, "total": 20}, 20),
    "nested": ({"data": {"conversations": CHATS}}, 20),
    "rows": ({"ok": True, "messages": ROWS}, 2),
    "one chat": ({"messages": MESSAGES, "id": "c"}, 1),
    "no id": ({"messages": MESSAGES}, 1),
}
LAYOUTS = {
    "one line": json.dumps,
    "indented": lambda value: json.dumps(value, indent=2),
    "an element a line": lambda value: (
        json.dumps(value).replace("[{", "[\n{", 1).replace("}, {", "},\n{")
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", OBJECTS)
def test_a_cut_emoji_costs_one_element(write, read, name, layout):
    content = LAYOUTS[layout](OBJECTS[name][0]).replace("Order 7", "\\ud83d")
    turns, [rejected] = read("log.json", content)
    assert [turn.text for turn in turns] == TEXTS[:7] + TEXTS[8:]
    assert "surrogate" in rejected.reason and "Order" not in rejected.raw
    [split], counts = plan_reading([write("log.json", content)], ReadSettings()), ReadCounts()
    list(read_split(split, counts))
    assert (counts.records, counts.accepted) == (20, 19)


@pytest.mark.parametrize("bad", [None, {"messages": [{"role": "elf", "content": "x"}]}])
def test_a_chat_that_cannot_be_read_costs_one_element(read, bad):
    turns, [_] = read("log.json", json.dumps({"conversations": [*CHATS[:9], bad, *CHATS[9:]]}))
    assert [turn.text for turn in turns] == TEXTS


@pytest.mark.parametrize("name", OBJECTS)
def test_an_object_over_the_limit_is_read_whole(said, monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 200)
    value, dialogues = OBJECTS[name]
    found = said("log.json", json.dumps(value))
    assert len(found) == dialogues and sum(found, []) == [f"user: {text}" for text in TEXTS]


def test_an_element_over_the_limit_is_rejected_alone(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 200)
    chats = [CHATS[0], {"id": "long", "messages": MESSAGES}, CHATS[1]]
    for value in chats, {"conversations": chats}:
        turns, [rejected] = read("log.json", json.dumps(value))
        assert ([turn.text for turn in turns], rejected.reason) == (TEXTS[:2], limits.TOO_LARGE)


def test_an_object_that_is_cut_short_stops_the_command(read):
    with pytest.raises(InputError, match="truncated"):
        read("log.json", json.dumps({"conversations": CHATS}, indent=1)[:-30])
