import json

import pytest

from pipelines.readers import read_dialogues


def test_openai_content_of_every_kind(read):
    picture = [{"type": "text", "text": "What is it?"}, {"type": "image_url", "image_url": "x"}]
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": picture},
        {"role": "assistant", "tool_calls": [{"id": "1"}]},
        {"role": "tool", "content": None},
        {"role": "assistant", "content": [{"type": "text", "text": "A"}, {"text": "cat."}]},
    ]
    turns, _ = read("log.jsonl", [{"messages": messages}])
    assert [(turn.turn_index, turn.role, turn.text) for turn in turns] == [
        (0, "system", "Be brief."),
        (1, "user", "What is it?"),
        (2, "assistant", ""),
        (3, "tool", ""),
        (4, "assistant", "A\ncat."),
    ]
    assert json.loads(turns[1].extra) == {"content": picture}


def test_a_message_id_is_not_a_dialogue_id(read):
    messages = [{"id": "m1", "content": "a"}, {"id": "m2", "content": "b"}]
    turns, _ = read("log.jsonl", [{"id": "007", "messages": messages}, {"messages": messages}])
    assert [turn.turn_index for turn in turns] == [0, 1, 0, 1]
    assert [turn.dialogue_id for turn in turns[:2]] == ["007", "007"]
    assert turns[2].dialogue_id == turns[3].dialogue_id


def test_long_fields_of_a_dialogue_are_kept_once(read):
    messages = [{"content": "a", "model": "inner"}, {"content": "b"}]
    turns, _ = read("log.jsonl", [{"model": "m", "tools": "t" * 2000, "messages": messages}])
    assert [json.loads(turn.extra) for turn in turns] == [
        {"model": "inner", "dialogue.model": "m", "tools": "t" * 2000},
        {"model": "m"},
    ]


def test_messages_in_a_cell(read):
    turns, _ = read("log.csv", 'id,messages\n1,"[{""role"": ""bot"", ""content"": ""Hi""}]"\n')
    assert [(turn.dialogue_id, turn.role, turn.text) for turn in turns] == [
        ("1", "assistant", "Hi")
    ]


@pytest.mark.parametrize("messages", [["hi"], [{"content": "a"}, {"role": "user"}]])
def test_a_bad_dialogue_is_one_rejection(read, messages):
    turns, (rejected,) = read(
        "log.jsonl", [{"messages": [{"content": "a"}]}, {"messages": messages}]
    )
    assert len(turns) == 1 and json.loads(rejected.raw) == {"messages": messages}


@pytest.mark.parametrize("messages", [[], None])
def test_a_chat_with_no_messages_is_not_rejected(said, messages):
    records = [{"messages": messages}, {"messages": [{"content": "a"}]}]
    assert said("log.jsonl", records) == [["user: a"]]


def test_nor_is_an_empty_list_in_a_cell(said):
    assert said("log.csv", 'id,messages\n1,[]\n2,"[{""role"": ""user"", ""text"": ""a""}]"') == [
        ["user: a"]
    ]


def test_cgm_padding_is_no_history(read):
    (turn,), _ = read("cgm.jsonl", [{"source": "@@$@@$Hi", "target": "Hi", "tag": "n"}])
    assert (turn.turn_index, turn.text, turn.utterance_type) == (0, "Hi", "others")


def test_a_price_in_a_cgm_example_is_not_a_separator(read):
    turns, _ = read("cgm.jsonl", [{"source": "Cost? $ $5 $ Why $5?", "target": "x", "tag": "e"}])
    assert [turn.text for turn in turns] == ["Cost?", "$5", "Why $5?"]


def test_a_line_of_the_rewrite_corpus_has_four_fields(read):
    turns, rejected = read("corpus.txt", "Title\ra\t\tb\t\tc \t\td\ra\t\tb\t\tc\t\td\te\r")
    assert [(turn.text, turn.reference) for turn in turns] == [("a", None), ("b", None), ("c", "d")]
    assert [rejection.source_line for rejection in rejected] == [1, 3]


def test_camrest_gives_an_incomplete_form(read):
    user = {
        "transcript": "Its phone?",
        "transcript_complete": "The inn's phone?",
        "transcript_with_ellipsis": "The phone?",
        "transcript_with_coreference": "Their phone?",
    }
    corpus = [{"dialogue_id": 3, "dial": [{"usr": user, "sys": {"sent": "123"}}]}]
    (turn, _), _ = read("camrest.jsonl", corpus)
    assert (turn.dialogue_id, turn.text, turn.utterance_type) == ("3", "The phone?", "ellipsis")
    (turn, _), _ = read("camrest.jsonl", corpus, column={"text": "transcript_with_coreference"})
    assert (turn.text, turn.utterance_type) == ("Their phone?", "anaphora")


def test_a_log_with_a_corpus_s_keys_is_still_a_log(read):
    row = {"chat_id": 1, "text": "Hi", "source": "web", "target": "sales", "tag": "new"}
    assert [turn.text for turn in read("log.jsonl", [row])[0]] == ["Hi"]


@pytest.mark.parametrize(
    ("name", "dialogues", "references"),
    [
        ("native/CamRest676_annotated.json", 676, 2744),
        ("native/cgm_camrest_test.jsonl", 267, 267),
        ("native/cgm_korean_it.jsonl", 327, 327),
        ("native/cgm_korean_domain_switch.jsonl", 569, 569),
        ("native/rewrite_corpus.txt", 20_000, 20_000),
        ("native/canard_sample.json", 200, 200),
        ("logs/openai_messages.jsonl", 40, 0),
        ("logs/sharegpt.json", 40, 0),
    ],
)
def test_published_files_read_whole(shared_data, name, dialogues, references):
    if not (shared_data / name).exists():
        pytest.skip(f"CGM_DATA has no {name}")
    found, rejected = read_dialogues([str(shared_data / name)])
    labelled = sum(turn.reference is not None for dialogue in found for turn in dialogue)
    assert (len(found), labelled, rejected) == (dialogues, references, [])
