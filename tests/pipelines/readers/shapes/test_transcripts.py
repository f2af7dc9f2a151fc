import pytest

from schemas.errors import InputError
from tests.pipelines.products import CHAT, SPOKEN, offered, table


def written(form, user="User", assistant="AI"):
    names = {"user": user, "assistant": assistant}
    return "".join(form.format(names[role], text) for role, text in CHAT)


@pytest.mark.parametrize(
    "transcript",
    [
        written("{}: {}\n"),
        written("\n\n{}: {}", "Human", "Assistant"),
        written("[00:01:02] {}: {}\r\n", "Caller", "Agent (Al)"),
        written("**{}:** {}\n", "Customer", "Model"),
        written("{} [10:01]:\n{}\n"),
        written("[{}]: {}\n"),
        written("2025-01-01T10:00:00+01:00 {}: {}\n"),
    ],
)
def test_a_transcript_is_read_from_a_cell_or_a_file(said, caplog, transcript):
    assert said(
        "log.csv", table("call_id,from,transcript", [1, "+1", transcript], [2, "", ""])
    ) == [SPOKEN]
    assert said("log.jsonl", [{"text": transcript}]) == [SPOKEN]
    assert said("log.txt", f"Call of March 4, 2025\n\n{transcript}") == [SPOKEN]
    assert not caplog.text


@pytest.mark.parametrize("form", ["{}: {} ", "{}: {}\\n", "{}: {} | ", "### {}: {}"])
def test_the_turns_may_share_one_line(said, form):
    transcript = written(form, "Human", "Assistant").removesuffix("\\n").removesuffix(" | ")
    assert said("log.jsonl", [{"text": transcript}]) == [SPOKEN]


def test_each_row_may_hold_one_line(said):
    rows = [[1, index, line] for index, line in enumerate(written("{}: {}\n").splitlines())]
    assert said("log.csv", table("chat_id,turn,text", *rows[::-1])) == [SPOKEN]


def test_a_role_that_is_only_mentioned_begins_no_turn(said):
    cells = [written("{}: {}\n"), "User: I told the agent: no"]
    assert said("log.jsonl", [{"text": cell} for cell in cells])[1] == [
        "user: I told the agent: no"
    ]


def test_a_line_within_a_turn_may_have_a_colon(said, caplog):
    text = "User: It broke.\nModel: X200\n10:30 is fine\nAgent: See\nhttps://a.example\nNote: soon"
    assert said("log.txt", text) == [
        [
            "user: It broke.\nModel: X200\n10:30 is fine",
            "assistant: See\nhttps://a.example\nNote: soon",
        ]
    ]
    assert "--role" in caplog.text


@pytest.mark.parametrize(
    "transcript",
    [
        written("{}: {}\n", "Bo", "Al's Books"),
        written("{}: {}\n", "Bo", "Agent"),
        written("{}: {}\n", "#Person1#", "#Person2#"),
        written("{}: {}\n", "Customer", "Agent 1").replace("Agent 1", "Agent 2", 1),
        written("{}: {}\n", "Customer", "Speaker 2"),
        "3/14/25, 9:00\u202fAM - Calls are encrypted.\n"
        + written("3/14/25, 9:01\u202fAM - {}: {}\n", "+44 20", "Al"),
        written("[14.03.25, 09:01:02] {}: {}\n", "Bo", "Al"),
    ],
)
def test_named_speakers_are_read_with_the_flags_of_the_error(said, transcript):
    with pytest.raises(InputError) as error:
        said("chat.txt", transcript)
    assert said("chat.txt", transcript, **offered(str(error.value))) == [SPOKEN]


def test_a_prompt_is_followed_by_its_completion(said):
    prompt = written("\n\n{}: {}", "Human", "Assistant").removesuffix(CHAT[3][1])
    assert said("log.jsonl", [{"prompt": prompt, "completion": CHAT[3][1]}]) == [SPOKEN]


def test_a_form_is_no_transcript(said):
    form = "Name: Bo\nOrder: 12"
    assert said("log.jsonl", [{"chat_id": 1, "text": form}]) == [[f"user: {form}"]]
