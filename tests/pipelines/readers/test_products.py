import json

import pytest

from pipelines.readers import ReadSettings, read_dialogues
from pipelines.stages.logs import Logs
from tests.pipelines.products import (
    A2,
    MESSAGES,
    PRODUCTS,
    Q1,
    Q2,
    SPOKEN,
    WRONG,
    ZENDESK,
    offered,
    parts,
)


def speech(dialogues):
    return [[t for t in turns if t.startswith(("user", "assistant"))] for turns in dialogues]


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_is_read_with_no_flags_and_no_warning(said, caplog, name):
    assert speech(said(name, PRODUCTS[name])) == [SPOKEN]
    assert not caplog.text


def test_zendesk_is_read_with_the_flags_of_its_warning(said, caplog):
    assert all(turn.startswith("user") for turn in said("log.csv", ZENDESK)[0])
    assert said("log.csv", ZENDESK, **offered(caplog.text)) == [SPOKEN]


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("chatgpt.json", "ChatGPT"),
        ("connect.json", "Amazon Connect"),
        ("litellm_spend.csv", "LiteLLM"),
        ("langgraph_history.json", "LangGraph"),
        ("nested_rows.jsonl", ""),
    ],
)
def test_a_product_is_named(write, name, title):
    logs = Logs.find([write(name, PRODUCTS[name])], ReadSettings())
    assert logs.splits[0].description.startswith(title or "JSON Lines")
    assert [each["product"] for each in logs.described()["formats"]] == [title]


def test_zendesks_notes_are_private_inside_a_ticket_too(said):
    comments = [{"author_id": 1, "public": text != WRONG, "body": text} for text in ("a", WRONG)]
    assert said("log.jsonl", [{"id": 1, "comments": comments}]) == [["user: a"]]


def test_an_intercom_chat_may_have_only_its_first_message(said):
    [chat] = PRODUCTS["intercom.jsonl"]
    lone = chat | {"id": "d", "conversation_parts": {"conversation_parts": []}}
    assert said("log.jsonl", [lone]) == [SPOKEN[:1]]
    assert said("log.jsonl", [{"conversations": [lone, chat]}]) == [SPOKEN, SPOKEN[:1]]


def test_zendesks_notes_and_mail_are_not_speech_in_a_list_of_audits(said):
    comment = {"type": "Comment", "author_id": 1, "public": True, "body": "a"}
    events = [comment, comment | {"public": False}, {"type": "Notification", "body": WRONG}]
    later = [comment | {"body": "b"}, {"type": "Change", "field_name": "status", "value": "open"}]
    log = [{"audits": [{"ticket_id": 7, "events": each} for each in (events, later)]}]
    found = said("log.jsonl", log, column={"role": "author_id"}, role={"1": "user"})
    assert found == [["user: a", "user: b"]]


def test_dialogflow_has_typed_and_spoken_turns_in_one_log(said):
    spoken, typed = PRODUCTS["dialogflow.jsonl"]
    result = spoken["response"]["queryResult"] | {"transcript": Q2}
    spoken = spoken | {
        "request": {"queryInput": {"audio": {}}},
        "response": {"queryResult": result},
    }
    assert said("log.jsonl", [typed, spoken]) == [SPOKEN]


def test_freshdesks_html_is_read_where_it_has_no_plain_copy(said):
    row = {"ticket_id": 1, "body": f"<div>{Q1}</div>", "incoming": True, "private": False}
    assert said("log.jsonl", [row]) == [SPOKEN[:1]]


def test_an_open_webui_chat_may_be_empty(said):
    empty = {"id": "d", "chat": {"history": {"messages": {}, "currentId": None}, "messages": []}}
    assert said("log.jsonl", [*json.loads(PRODUCTS["open_webui.json"]), empty]) == [SPOKEN]


def test_anthropics_batch_results_join_their_requests(write, tmp_path):
    write("in.jsonl", [{"custom_id": "c", "params": {"messages": MESSAGES[:3]}}])
    done = {"type": "succeeded", "message": {"role": "assistant", "content": parts(A2)}}
    failed = {"custom_id": "d", "result": {"type": "errored", "error": {"message": "busy"}}}
    write("done.jsonl", [{"custom_id": "c", "result": done}, failed])
    [turns], rejected = read_dialogues(tmp_path)
    assert ([f"{turn.role}: {turn.text}" for turn in turns], rejected) == (SPOKEN, [])


def test_a_batch_may_ask_the_responses_api(said):
    request = {"custom_id": "c", "url": "/v1/responses", "body": {"input": Q1}}
    assert said("log.jsonl", [request]) == [SPOKEN[:1]]


def test_slacks_entities_are_shown_as_slack_shows_them(said):
    text = "<@U1> <!here> <#C1|help>: is a &lt;b&gt; &amp; <https://a.example|this> <mailto:a@b.c>?"
    [[turn]] = said("log.jsonl", [{"type": "message", "user": "U2", "ts": "1.5", "text": text}])
    assert turn == "user: @U1 @here #help: is a <b> & this a@b.c?"


def test_litellm_passes_over_calls_that_are_no_chat(said):
    calls = [("aembedding", "kettles"), ("aresponses", "Hi")]
    logs = [
        {"call_type": kind, "proxy_server_request": {"input": text}, "response": {}}
        for kind, text in calls
    ]
    assert said("log.jsonl", logs) == [["user: Hi"]]


@pytest.mark.parametrize("name", ["responses.jsonl", "anthropic.jsonl"])
def test_prompts_and_tool_results_are_turns_of_their_own(said, name):
    [turns] = said(name, PRODUCTS[name])
    assert turns[0] == "system: Be brief." and turns[2] == f"tool: {WRONG}"


@pytest.mark.parametrize(
    ("name", "kept"),
    [
        ("chatgpt.json", "search('Dune')"),
        ("claude.json", "Asimov?"),
        ("intercom.jsonl", WRONG),
        ("anthropic.jsonl", '"refusal":"No."'),
        ("slack.json", "has joined"),
        ("rasa.json", "action_listen"),
    ],
)
def test_what_is_not_speech_is_kept_in_extra(read, name, kept):
    assert any(kept in (turn.extra or "") for turn in read(name, PRODUCTS[name])[0])


@pytest.mark.parametrize(
    ("name", "column"),
    [
        ("chatgpt.json", {"messages": "mapping"}),
        ("batch.jsonl", {"messages": "body.messages"}),
        ("nested_rows.jsonl", {"text": "message.content"}),
        ("langchain_store.csv", {"text": "message.data.content", "role": "message.type"}),
        ("vercel_rows.csv", {"text": "parts[0].text"}),
        ("intercom.jsonl", {"role": "author.type"}),
        ("dify.csv", {"text": "query", "answer": "answer"}),
    ],
)
def test_a_path_may_be_named(said, name, column):
    assert speech(said(name, PRODUCTS[name], column=column)) == [SPOKEN]


@pytest.mark.parametrize("cases", ["exports", "misread"])
def test_the_collected_files_read_as_expected(shared_data, cases):
    folder = shared_data.parent / "cases" / cases
    if not folder.is_dir():
        pytest.skip("no collected files")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if not name.startswith(("zendesk", "whatsapp")):  # Their speakers need --role.
            dialogues, _ = read_dialogues(folder / name)
            found = ([[t.role, t.text] for t in turns if t.text] for turns in dialogues)
            assert sorted(filter(None, found)) == sorted(expected), name
