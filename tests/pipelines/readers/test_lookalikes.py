"""Logs that only resemble some product's export are read for what they are."""

import json

import pytest

from schemas.errors import InputError

CHAT = [{"role": "user", "content": "Who wrote Dune?"}, {"role": "assistant", "content": "Frank."}]
SAID = ["user: Who wrote Dune?", "assistant: Frank."]


@pytest.mark.parametrize(
    "beside",
    [{"system": "Be brief."}, {"instructions": "x"}, {"source": {"author": "Bo", "text": "web"}}],
)
def test_fields_beside_a_plain_list_take_no_index(read, beside):
    turns, _ = read("log.jsonl", [{"id": "a", "messages": CHAT} | beside])
    assert [(turn.turn_index, turn.role) for turn in turns] == [(0, "user"), (1, "assistant")]
    assert json.loads(turns[0].extra) == beside


@pytest.mark.parametrize("name", ["contact_id", "custom_id"])
def test_a_shared_label_does_not_join_dialogues(read, name):
    turns, _ = read("log.jsonl", [{"id": each, name: "x", "messages": CHAT} for each in "ab"])
    assert [turn.dialogue_id for turn in turns] == list("aabb")


def test_a_chat_about_html_keeps_its_tags(said):
    texts = ["How do I center a <div>?", "Use `<b>x</b>` in it.", "And a <span>?", "In a <p>."]
    rows = [{"chat_id": "a", "role": "user", "text": text} for text in texts]
    assert said("log.jsonl", rows) == [[f"user: {text}" for text in texts]]


@pytest.mark.parametrize(
    "carried",
    [
        {"comments": [{"author": "qa", "text": "good"}]},
        {"replies": [{"text": "Yes"}, {"text": "No"}]},
        {"private": True, "message_type": "text"},
        {"type": "action"},
        {"author_id": 1, "public": False},
        {"role": "user", "ts": 1700000000, "type": "message", "subtype": "question"},
    ],
)
def test_a_row_is_its_own_text_whatever_it_carries(said, carried):
    rows = [{"chat_id": "a", "text": text} | carried for text in ("Book it", "When?")]
    assert said("log.jsonl", rows) == [["user: Book it", "user: When?"]]


@pytest.mark.parametrize(("asked", "other"), [("instruction", "input"), ("input", "instruction")])
def test_the_question_is_the_field_that_varies(said, asked, other):
    rows = [{asked: text, other: "", "output": "Yes."} for text in ("Is it?", "Was it?")]
    assert [turns[0] for turns in said("log.jsonl", rows)] == ["user: Is it?", "user: Was it?"]


def test_an_api_lists_even_a_single_exchange_newest_first(said):
    timed = [message | {"created_at": 1700000000 + i} for i, message in enumerate(CHAT)]
    assert said("log.jsonl", [{"object": "list", "data": timed[::-1]}]) == [SAID]


def test_a_reference_to_a_message_gets_advice_that_works(said):
    log = [{"messages": [CHAT[0], CHAT[1] | {"reference": {"messageId": "1"}}]}]
    with pytest.raises(InputError, match="or --column reference= for none"):
        said("log.jsonl", log)
    assert said("log.jsonl", log, column={"reference": ""}) == [SAID]


@pytest.mark.parametrize(
    "record",
    [
        {"call_type": "inbound", "start_time": "2025-01-01", "messages": CHAT},
        {"user": "Bo", "messages": CHAT[:1], "response": "Frank."},
        {"custom_id": "a", "prompt": "Who wrote Dune?", "response": "Frank."},
        {"trace_id": "a", "input": "Who wrote Dune?", "output": "Frank."},
    ],
)
def test_a_few_of_a_products_keys_do_not_make_it_that_product(said, record):
    assert said("log.jsonl", [record]) == [SAID]
