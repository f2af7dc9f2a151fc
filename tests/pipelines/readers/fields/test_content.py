import json

import pytest

from schemas.errors import InputError
from tests.pipelines.products import MESSAGES, SPOKEN, offered, table


def row(text, key="text"):
    return {"chat_id": 1, "role": "user", key: text}


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<p>Fish &amp; <b>chips</b>?</p>\n<p>Two<br>please</p>", "Fish & chips?\nTwo\nplease"),
        ("<div><style>p {}</style><![if x]>a&nbsp;&lt;b&gt;</div>", "a <b>"),
        ("Is a < b?", "Is a < b?"),
    ],
)
def test_a_column_named_for_html_gives_its_text(read, markup, text):
    [turn], _ = read("log.jsonl", [row(markup, "html_body")])
    assert turn.text == text
    assert turn.extra is None if text == markup else json.loads(turn.extra) == {"html_body": markup}


@pytest.mark.parametrize(
    ("name", "saved"),
    [("html", "<p>{}</p>"), ("json", '[{{"type": "text", "text": "{}"}}]'), ("json", '"{}"')],
)
def test_markup_is_taken_off_only_by_its_flag(said, caplog, name, saved):
    cells = [saved.format(text) for text in "abc"]
    content = table("chat_id,role,body", *([1, "user", cell] for cell in cells))
    assert said("log.csv", content) == [[f"user: {cell}" for cell in cells]]
    assert f"try --text-format {name}" in caplog.text
    assert said("log.csv", content, text_format=name) == [["user: a", "user: b", "user: c"]]


TYPED = [
    '{"role": "bot", "text": "a"}',
    '{"message": "Internal error"}',
    '[{"type": "text", "text": "a"}]',
    json.dumps(MESSAGES),
    "{'a",
    "<div>Why is this <b>red</b>?</div>",
    "User: hi\nAgent: hello",
]


@pytest.mark.parametrize("typed", TYPED)
def test_what_a_user_typed_is_their_text(said, typed):
    for name, content in [
        ("log.jsonl", [row(typed, "body")]),
        ("log.jsonl", [{"messages": [{"role": "user", "content": typed}]}]),
        ("log.csv", table("chat_id,role,text", [1, "user", typed])),
    ]:
        assert said(name, content) == [[f"user: {typed}"]]
    without_roles = table("chat_id,text", [1, typed], [1, "Why?"])
    assert said("log.csv", without_roles) == [[f"user: {typed}", "user: Why?"]]


@pytest.mark.parametrize("typed", TYPED[:2] + ['{"answer": "a", "choices": ["a", "b"]}'])
def test_json_in_a_question_or_its_answer_is_their_text(said, typed):
    content = table("chat_id,question,answer", [1, typed, typed.replace("bot", "x")])
    assert said("log.csv", content) == [
        [f"user: {typed}", f"assistant: {typed.replace('bot', 'x')}"]
    ]


def test_a_chat_that_was_pasted_as_a_question_is_its_text(said):
    row = {"chat_id": 1, "question": json.dumps(MESSAGES), "answer": "Yes."}
    assert said("log.jsonl", [row]) == [[f"user: {row['question']}", "assistant: Yes."]]


def test_numbers_keep_their_digits(read):
    numbers = '{"price":1.50,"rates":[0.12345678901234567890,1e400,-2E-3,0.5]}'
    line = '{"chat_id":1,"text":2.50,"ts":1.7E9,' + numbers[1:]
    [turn], _ = read("log.jsonl", line)
    assert (turn.text, turn.extra, turn.timestamp.year) == ("2.50", numbers, 2023)


def test_the_first_text_column_that_is_filled_is_the_text(said):
    rows = [row("") | {"message": "42"}, row(None) | {"value": 5}, row(7) | {"message": "a"}]
    assert said("log.jsonl", rows) == [["user: 42", "user: 7"]]


def test_chats_of_one_record_that_share_an_id_are_not_interleaved(said):
    pages = [{"id": 1, "messages": page} for page in (MESSAGES[:2], MESSAGES[2:])]
    assert said("log.jsonl", [{"conversations": pages}]) == [SPOKEN]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("log.txt", "Bo - who wrote it?\nAl - Frank wrote it.\n"),
        ("log.csv", "channel,text\nweb,Who wrote it?\nweb,Where is it?\n"),
    ],
)
def test_no_column_is_offered_that_would_join_strangers_or_speakers(said, name, content):
    with pytest.raises(InputError, match="=NAME"):
        said(name, content)


def test_advice_reads_every_chat_of_a_list(said):
    chat = [{"side": m["role"], "words": m["content"]} for m in MESSAGES]
    log = [{"cases": [{"said": chat}, {"said": chat[:2]}]}]
    with pytest.raises(InputError) as error:
        said("log.jsonl", log)
    assert said("log.jsonl", log, **offered(str(error.value))) == [SPOKEN, SPOKEN[:2]]


def test_a_failed_requests_error_is_no_reply(said):
    cells = json.dumps(MESSAGES[:1]), '{"error": {"message": "Rate limit"}}'
    assert said("log.csv", table("messages,response", cells)) == [SPOKEN[:1]]


def test_a_type_does_not_silence_a_speaker_who_is_named_further_in(said):
    assert said("log.jsonl", [{"chat_id": 1, "type": "note", "message": MESSAGES[0]}]) == [
        SPOKEN[:1]
    ]


def test_a_type_silences_a_speaker_only_by_its_flag(said, caplog):
    rows = [[1, "event", "user", "a"], [1, "internal note", "agent", "b"], [1, "join", "user", ""]]
    content = table("chat_id,type,role,text", *rows)
    assert said("log.csv", content) == [["user: a", "assistant: b"]]
    assert "--not-speech 'type=internal note'" in caplog.text
    assert said("log.csv", content, not_speech=["type=internal note"]) == [["user: a"]]


def test_advice_does_not_join_the_messages_of_a_list(said):
    log = [{"chat_id": 1, "said": [{"side": m["role"], "words": m["content"]} for m in MESSAGES]}]
    with pytest.raises(InputError) as error:
        said("log.jsonl", log)
    assert said("log.jsonl", log, **offered(str(error.value))) == [SPOKEN]


def test_a_tools_object_does_not_reject_its_dialogue(said):
    calls = [{"role": "tool", "content": {"degrees": 3}}, {"role": "assistant", "refusal": "No."}]
    assert said("log.jsonl", [{"messages": calls + MESSAGES}]) == [SPOKEN]


@pytest.mark.parametrize("key", ["content", "transcript", "log"])
def test_a_whole_chat_among_rows_is_never_an_empty_turn(said, key):
    records = [row("a"), row("b"), {"chat_id": 2, "text": None, key: MESSAGES}]
    assert said("log.jsonl", records) == [["user: a", "user: b"], SPOKEN]


def test_a_chat_in_a_text_cell_is_not_the_text(said):
    assert said("log.csv", table("chat_id,text", [1, json.dumps(MESSAGES)])) == [SPOKEN]


def test_a_rows_context_is_not_its_dialogue(said):
    rows = [row(text) | {"history": MESSAGES} for text in ("a", "")]
    assert said("log.jsonl", rows) == [["user: a"]]


def test_messages_with_an_unknown_text_key_get_advice_that_works(said):
    chat = [
        {"messages": [{"role": m["role"], "type": "x", "words": m["content"]} for m in MESSAGES]}
    ]
    with pytest.raises(InputError, match="try --column text=words"):
        said("log.jsonl", chat)
    assert said("log.jsonl", chat, column={"text": "words"}) == [SPOKEN]


def test_a_question_and_its_answer_share_a_rows_index(read, caplog):
    content = "chat_id,turn,question,answer,reference\n1,1,c,,C\n1,0,a,b,A\n"
    turns, _ = read("log.csv", content)
    assert [(t.turn_index, t.role, t.text, t.reference) for t in turns] == [
        (0, "user", "a", "A"),
        (1, "assistant", "b", None),
        (2, "user", "c", "C"),
    ]
    assert not caplog.text


def test_questions_without_a_dialogue_id_stand_alone_with_a_warning(said, caplog):
    assert len(said("log.csv", "prompt,completion\na,b\nc,d\n")) == 2
    assert "--column dialogue_id=NAME" in caplog.text


@pytest.mark.parametrize("wrap", [lambda chat: chat, lambda chat: {"log": chat, "goal": "g"}])
def test_a_record_of_several_chats_gives_them_all(said, wrap):
    record = {"id": 1, "first": wrap(MESSAGES), "second": wrap(MESSAGES[:2])}
    assert said("log.jsonl", [record]) == [SPOKEN, SPOKEN[:2]]
