import json

import pytest

from pipelines.readers import read_dialogues
from schemas.errors import InputError
from tests.pipelines.products import DIALOGFLOW, PRODUCTS, SPOKEN, WRONG, ZENDESK, offered


def speech(dialogues):
    return [[t for t in turns if t.startswith(("user", "assistant"))] for turns in dialogues]


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_is_read_with_no_flags_and_no_warning(said, caplog, name):
    assert speech(said(name, PRODUCTS[name])) == [SPOKEN]
    assert not caplog.text


def test_zendesk_is_read_with_the_flags_of_its_warning(said, caplog):
    assert all(turn.startswith("user") for turn in said("log.csv", ZENDESK)[0])
    assert said("log.csv", ZENDESK, **offered(caplog.text)) == [SPOKEN]


def test_dialogflow_is_read_with_the_flags_of_its_error(said):
    with pytest.raises(InputError) as error:
        said("log.jsonl", DIALOGFLOW)
    assert said("log.jsonl", DIALOGFLOW, **offered(str(error.value))) == [SPOKEN]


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


def test_the_collected_exports_read_as_expected(shared_data):
    folder = shared_data.parent / "cases/exports"
    if not folder.is_dir():
        pytest.skip("no collected exports")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if not name.startswith(("zendesk", "dialogflow")):
            dialogues, _ = read_dialogues(folder / name)
            found = ([[t.role, t.text] for t in turns if t.text] for turns in dialogues)
            assert sorted(filter(None, found)) == sorted(expected), name
