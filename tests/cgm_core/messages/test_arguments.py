from itertools import groupby
from types import SimpleNamespace

import pandas as pd
import pytest

from cgm_core import Rewriter, Turn

MET, ASKED, ANSWER = "I met Ada today.", "Who is that?", "Who is Ada?"


@pytest.fixture(scope="module")
def rewriter(tiny_checkpoint):
    return Rewriter.load(tiny_checkpoint, device="cpu", precision="fp32")


def turns(*said):
    return [Turn(dialogue_id="d", turn_index=i, role=r, text=t) for i, (r, t) in enumerate(said)]


MESSAGES = [
    {"role": "developer", "content": "Bo is here."},
    {"role": "user", "content": [{"type": "text", "text": MET}, {"type": "image_url"}]},
    {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
    {"role": "tool", "content": "Bo"},
    {"role": "assistant", "content": [{"type": "reasoning", "text": "Bo?"}, {"text": "Good."}]},
]


@pytest.mark.parametrize(
    "history",
    [
        MESSAGES,
        turns(("Customer", MET), ("bot", "Good.")),
        [SimpleNamespace(type="human", content=MET), SimpleNamespace(type="ai", content="Good.")],
        pd.Series([MET, "Good."], index=[7, 3]),
    ],
    ids=["messages", "turns", "objects", "series"],
)
def test_a_history_may_be_of_messages(rewriter, history):
    result = rewriter.rewrite(history, ASKED)
    assert (result.history, result.rewrite) == ((MET, "Good."), ANSWER)


def test_dialogues_may_be_of_messages_or_use_other_role_names(rewriter):
    asked = [*MESSAGES, {"role": "user", "content": ASKED}]
    named = turns(("human", MET), ("AI", "Good."), ("end_user", ASKED))
    results = rewriter.rewrite_dialogues([asked, {"id": "x", "messages": asked}, named])
    assert [(r[-1].dialogue_id, r[-1].role, r[-1].rewrite) for r in results] == [
        (name, "user", ANSWER) for name in ("0", "x", "d")
    ]
    assert results[0][2].status == "skipped"


@pytest.mark.parametrize("null", [None, float("nan"), pd.NA])
def test_a_null_text_fails_its_own_turn(rewriter, null):
    dialogue = turns(("user", MET), ("assistant", "Good."), ("user", null), ("user", ASKED))
    [[*_, failed, last]] = rewriter.rewrite_dialogues([dialogue])
    assert (failed.status, failed.reason, failed.rewrite) == ("failed", "the text is null", "")
    assert last.rewrite == ANSWER
    assert rewriter.rewrite([MET, null], null).status == "failed"


@pytest.mark.parametrize(
    "order",
    [{"Turn": ["10", "0", "1", "2"]}, {"created_at": [f"2025-01-0{day}" for day in (3, 1, 1, 2)]}],
)
def test_a_frame_comes_back_with_its_rows_in_place(rewriter, order):
    columns = {
        "Conversation ID": [7, 8, 7, 7],
        "speaker": ["customer", "customer", "customer", "agent"],
        "content": [ASKED, None, MET, "Good."],
        "status": ["open"] * 4,
    }
    frame = pd.DataFrame(columns | order, index=[5, 5, 0, 9])
    before = frame.copy()
    out = rewriter.rewrite_dialogues(frame)
    assert frame.equals(before) and out[frame.columns].equals(before)
    assert list(out.columns[5:]) == ["rewrite", "cgm_status", "confidence", "reason"]
    assert list(out["rewrite"]) == [ANSWER, "", MET, "Good."]
    assert list(out["cgm_status"]) == ["rewritten", "failed", "unchanged", "skipped"]
    assert rewriter.rewrite_dialogues(frame[:0]).shape == (0, 9)


def test_a_frame_without_roles_warns(rewriter):
    with pytest.warns(UserWarning, match="no 'role' column"):
        out = rewriter.rewrite_dialogues(pd.DataFrame({"chat_id": [1], "text": [42]}))
    assert list(out["rewrite"]) == ["42"]


@pytest.mark.parametrize(
    ("history", "text", "wanted"),
    [
        (MET, ASKED, "history is a list.* not one string"),
        (None, ASKED, "history is a list.* not NoneType"),
        (MESSAGES[0], ASKED, "history is a list.* not dict"),
        ([1], ASKED, "list of strings or of turns.* not int"),
        ([{"words": MET}], ASKED, "has 'role' and 'content'"),
        ([], [ASKED], "text is a string, not list"),
    ],
)
def test_another_history_or_text_is_a_type_error(rewriter, history, text, wanted):
    with pytest.raises(TypeError, match=wanted):
        rewriter.rewrite(history, text)


@pytest.mark.parametrize(
    ("dialogues", "wanted"),
    [
        ("log.csv", "a DataFrame or a list of dialogues"),
        (turns(("user", MET)), r"pass \[dialogue\]"),
        (MESSAGES, r"pass \[dialogue\]"),
        ([[MET]], "a Turn or a dict"),
        ([[{"role": "elf", "content": MET}]], "a role is 'user'.* not 'elf'"),
        ([turns(("user", b"a"))], "text is a string, not bytes"),
        (pd.DataFrame({"text": [MET]}), "needs a 'dialogue_id' column"),
    ],
)
def test_other_dialogues_are_a_type_error(rewriter, dialogues, wanted):
    with pytest.raises(TypeError, match=wanted):
        rewriter.rewrite_dialogues(dialogues)


def test_a_turn_with_an_unknown_role_is_skipped_with_a_warning(rewriter):
    with pytest.warns(UserWarning, match="not 'moderator'"):
        [rows] = rewriter.rewrite_dialogues(
            [
                turns(
                    ("user", MET),
                    ("moderator", "Bo left."),
                    ("assistant", "Good."),
                    ("user", ASKED),
                )
            ]
        )
    assert (rows[1].role, rows[1].status, rows[1].reason) == ("moderator", "skipped", "role")
    assert rows[-1].rewrite == ANSWER


def test_dialogues_may_be_groups_that_last_only_until_the_next(rewriter):
    groups = groupby(turns(*[("user", MET)] * 4), lambda turn: turn.turn_index // 2)
    assert list(map(len, rewriter.rewrite_dialogues(group for _, group in groups))) == [2, 2]
