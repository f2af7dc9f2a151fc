import csv

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.evaluation.review import least_confident, write_review
from pipelines.readers import read_dialogues
from tests.made_rewrites import dialogue, turn, withheld

FORMULAS = ["=1+1", "+1 555", "-x", "@SUM(A1)", "\t=1", " =A1", "＝1"]
VALUES = ["007", "1/2", "May 5", "7 pm", "true", "'tis"]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read(path):
    dialogues, rejected = read_dialogues([str(path)])
    assert rejected == []
    return [[(t.role, t.text, t.reference) for t in turns] for turns in dialogues]


def test_the_least_confident_come_first_once_each_whatever_the_parts():
    turns = dialogue(
        "d",
        turn("sure", "sure thing", confidence=0.9),
        turn("gated"),
        withheld("twice", "twice over", confidence=0.2),
        turn("kept", confidence=0.4),
        withheld("twice", "twice over", confidence=0.1),
        turn("zero", confidence=0.0),
    )
    chosen = least_confident([turns], 3)
    assert [t.turn_index for t in chosen] == [5, 4, 3]
    assert least_confident([[t] for t in reversed(turns)], 3) == chosen


def test_turns_that_the_gate_passed_over_fill_the_sheet(tmp_path):
    turns = dialogue(
        "d",
        turn("opening"),
        turn("eta?", same_domain=True, history=("Load 7 left.",)),
        turn("sure", "sure thing", confidence=0.9),
    )
    write_review(least_confident([turns], 5), str(tmp_path / "review.csv"))
    sheet = [(row["text"], row["confidence"]) for row in rows(tmp_path / "review.csv")]
    assert sheet == [("sure", "0.900"), ("eta?", "")]


def test_a_corrected_sheet_gives_history_as_context_and_the_rewrite_as_reference(tmp_path):
    path = tmp_path / "review.csv"
    turns = [
        withheld("Is it far?", "Is Oslo far?", confidence=0.1, history=("A city?", "Rome.")),
        turn("Why?", "Why Rome?", confidence=0.5, history=("Rome.",)),
        turn("Hm?", confidence=0.6),
    ]
    write_review(turns, str(path))
    sheet = rows(path)
    assert [row["rewrite"] for row in sheet] == ["Is Oslo far?", "Why Rome?", "Hm?"]

    sheet[0]["rewrite"], sheet[2]["rewrite"] = "Is Rome far?", ""
    with path.open("w", encoding="utf-8", newline="") as file:  # as a German Excel saves it
        writer = csv.DictWriter(file, [*sheet[0], "notes"], delimiter=";")
        writer.writeheader()
        writer.writerows(sheet)
    rome = ("assistant", "Rome.", None)
    assert read(path) == [
        [("user", "A city?", None), rome, ("user", "Is it far?", "Is Rome far?")],
        [rome, ("user", "Why?", "Why Rome?")],
        [("user", "Hm?", None)],
    ]


@pytest.mark.parametrize("text", FORMULAS + VALUES)
def test_a_cell_that_a_spreadsheet_would_interpret_stays_text(tmp_path, text):
    path = tmp_path / "review.csv"
    write_review([turn(text, dialogue_id=text, history=(text,), confidence=0.5)], str(path))
    [row] = rows(path)
    assert {row[name] for name in ("dialogue_id", "history_1", "text", "rewrite")} == {"'" + text}
    assert read(path) == [[("assistant", text, None), ("user", text, text)]]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text("='\",;\t\n -@1a한😀", max_size=12).filter(str.strip))
def test_any_text_comes_back_unchanged(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "review.csv"
    write_review([turn(text, history=(text,), confidence=0.5)], str(path))
    assert read(path) == [[("assistant", text, None), ("user", text, text)]]
