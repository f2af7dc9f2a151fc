import pytest

from schemas.errors import InputError
from tests.pipelines.products import CHAT, SPOKEN, table


def log(column, user, assistant):
    rows = (["c", user if role == "user" else assistant, text] for role, text in CHAT)
    return table(f"chat_id,{column},text", *rows)


@pytest.mark.parametrize(
    "column",
    [
        ("type", "human", "ai"),
        ("direction", "inbound", "outbound-api"),
        ("inbound", "True", "False"),
        ("is_bot", "0", "1"),
        ("isCreatedByUser", "true", "false"),
        ("from_me", "no", "yes"),
        ("origin", "Customer", "Agent"),
        ("author.type", "lead", "admin"),
        ("meta", '{"side": "visitor"}', '{"side": "operator"}'),
    ],
    ids=lambda column: column[0],
)
def test_a_role_is_found_by_its_values(said, caplog, column):
    assert said("log.csv", log(*column)) == [SPOKEN]
    assert not caplog.text


def test_each_record_may_name_its_role_and_text_in_its_own_way(said):
    records = [
        {"chat_id": 1, "role": "user", "text": "a"},
        {"chat_id": 1, "speaker": "bot", "text": None, "value": "b"},
        {"session_id": 1, "sender": "Al", "type": "human", "content": "c"},
        {"chat_id": 1, "author": {"name": "Bo", "is_bot": True}, "text": {"body": "d"}},
    ]
    assert said("log.jsonl", records) == [["user: a", "assistant: b", "user: c", "assistant: d"]]


def test_the_direction_of_a_whole_call_is_no_role(said, caplog):
    content = "call_id,direction,text\n1,inbound,a\n1,inbound,b\n2,outbound,c\n2,outbound,d\n"
    assert said("log.csv", content) == [["user: a", "user: b"], ["user: c", "user: d"]]
    assert "'direction'" in caplog.text


def test_the_addressee_is_not_the_speaker(said, caplog):
    assert said("log.csv", log("to", "bot", "user"))[0][1].startswith("user")
    assert "--column role=to" in caplog.text


def test_a_log_without_roles_warns_unless_told(said, caplog):
    content = log("who", "Al", "Bo")
    unwarned = said("log.csv", content, column={"role": ""})
    assert not caplog.text
    assert said("log.csv", content) == unwarned == [[f"user: {text}" for _, text in CHAT]]
    assert "line 2" in caplog.text and "--column role=who --role Bo=assistant" in caplog.text


def test_a_record_without_a_role_warns_however_late(said, caplog):
    rows = [{"chat_id": 1, "role": "bot", "text": "a"}] * 300
    said("log.jsonl", [*rows, {"chat_id": 1, "text": "b"}])
    assert "line 301" in caplog.text


def test_an_unknown_name_still_wants_its_flag(said):
    with pytest.raises(InputError, match="--role 'Al=user'"):
        said("log.csv", log("author", "Al", "Bo"))


def test_a_kind_of_event_can_be_made_a_speaker(said):
    content = log("type", "human", "note")
    assert said("log.csv", content) == [SPOKEN[::2]]
    assert said("log.csv", content, column={"role": "type"}, role={"note": "assistant"}) == [SPOKEN]


def test_a_user_beside_a_customer_may_be_staff(said, caplog):
    content = log("sender_type", "Contact", "User")
    assert said("log.csv", content, role={"user": "assistant"}) == [SPOKEN] and not caplog.text
    said("log.csv", content)
    assert "--role user=assistant" in caplog.text


def test_a_log_of_nothing_but_events_warns(said, caplog):
    assert said("log.csv", log("type", "note", "note")) == []
    assert "nobody speaks" in caplog.text


def test_a_mapped_name_beats_what_else_is_said_of_a_person(said):
    rows = [{"chat_id": 1, "author": {"is_bot": False, "name": n}, "text": n} for n in ("Al", "Bo")]
    assert said("log.jsonl", rows, role={"Bo": "assistant"}) == [["user: Al", "assistant: Bo"]]


def test_names_in_pairs_are_speakers_and_not_questions(said):
    chat = [{"dialog": [["Dr. Lee, Al", "a"], ["Bo", "b"]]}]
    roles = {"Bo": "assistant", "*": "user"}
    assert said("log.jsonl", chat, role=roles) == [["user: a", "assistant: b"]]
