import csv
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipelines.evaluation.review import worth_reviewing, write_review
from pipelines.readers import read_dialogues
from pipelines.readers.label_counts import account_of
from tests.made_rewrites import dialogue, flat, reply, turn, withheld

FORMULAS = ["=1+1", "+1 555", "-x", "@SUM(A1)", "\t=1", " =A1", "＝1"]
VALUES = ["007", "1/2", "May 5", "7 pm", "true", "'tis"]


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def read(path):
    dialogues, rejected = read_dialogues([str(path)])
    assert rejected == []
    return [[(t.role, t.text, t.reference) for t in turns] for turns in dialogues]


def save(sheet, path):
    with path.open("w", encoding="utf-8", newline="") as file:  # as a German Excel saves it
        writer = csv.DictWriter(file, [*sheet[0], "notes"], delimiter=";")
        writer.writeheader()
        writer.writerows(sheet)


def check_all(path):
    save([row | {"checked": "x"} for row in rows(path)], path)


def each_after_a_reply(*turns):
    return [dialogue(f"d{n}", reply("Rome."), said) for n, said in enumerate(turns)]


def test_the_most_doubtful_come_first_once_each_whatever_the_parts():
    dialogues = each_after_a_reply(
        withheld("sure", "sure thing", confidence=0.9),
        turn("no model saw this"),
        withheld("twice", "twice over", confidence=0.2),
        withheld("fair", "fair enough", confidence=0.4),
        withheld("twice", "twice over", confidence=0.1),
        withheld("zero", "zero hour", confidence=0.0),
    )
    chosen = worth_reviewing([flat(dialogues)], 3)
    assert [t.dialogue_id for t in chosen] == ["d5", "d4", "d3"]
    assert worth_reviewing(reversed(dialogues), 3) == chosen


def test_half_the_sheet_is_a_fair_sample_of_the_applied_rewrites():
    dialogues = each_after_a_reply(
        *[turn(f"Why {n}?", f"Why Rome {n}?", confidence=n / 400) for n in range(400)],
        *[withheld(f"How {n}?", f"How Rome {n}?", confidence=0.0) for n in range(400)],
        *[turn(f"Bye {n}.", need=0.4, confidence=0.5) for n in range(50)],
        *[turn(f"Thanks {n}.", need=0.1) for n in range(50)],
    )
    chosen = worth_reviewing([flat(dialogues)], 120)
    assert Counter(t.status for t in chosen) == {"rewritten": 60, "abstained": 20, "unchanged": 40}
    sure = [t for t in chosen if t.status == "rewritten" and t.confidence >= 0.5]
    assert 20 <= len(sure) <= 40
    assert worth_reviewing([flat(dialogues[500:]), flat(dialogues[:500])], 120) == chosen


@pytest.mark.parametrize("has_need", [True, False])
def test_likely_misses_have_their_share_however_many_rewrites_are_doubtful(tmp_path, has_need):
    def kept(text, need, **fields):
        return turn(text, need=need if has_need else None, **{"same_domain": True} | fields)

    dialogues = each_after_a_reply(
        *[turn(f"Why {n}?", f"Why Rome {n}?", confidence=0.01) for n in range(20)],
        *[kept(f"Thanks {n}.", 0.02) for n in range(20)],
        *[kept(f"Bye {n}.", 0.1, confidence=0.9) for n in range(20)],
        kept("Is it far?", 0.4),
        kept("A hotel there.", 0.8, reason="no_history", same_domain=False),
        kept("The price?", 0.7, confidence=0.3),
    )
    write_review(worth_reviewing(dialogues, 8), str(tmp_path / "review.csv"))
    sheet = {row["text"].lstrip("'"): row for row in rows(tmp_path / "review.csv")}
    assert sum(row["outcome"] == "rewritten" for row in sheet.values()) == 4
    assert sheet["Is it far?"]["outcome"] == "passed over by the gate"
    assert sheet["The price?"]["outcome"] == "left by the generator"
    assert sheet["A hotel there."]["outcome"] == "history dropped by the gate"
    assert sheet["A hotel there."]["history_1"] == "Rome."


def test_the_history_is_the_dialogues_own_and_not_what_was_cut_for_the_model(tmp_path):
    answer = "There are many. " * 40 + "The best is the Golden Wok."
    turns = dialogue(
        "d",
        reply("😀" * 20_000),
        turn("Any there?", "Any in Rome?"),
        reply(answer),
        turn("Is it far?", confidence=0.5, history=("There are",)),
    )
    write_review(worth_reviewing([turns], 1), str(tmp_path / "review.csv"))
    [row] = rows(tmp_path / "review.csv")
    assert (row["history_2"], row["history_3"]) == ("Any in Rome?", answer)
    assert len(row["history_1"].encode("utf-16-le")) // 2 <= 32_767  # what a cell of Excel holds


def test_a_sheet_tells_who_said_what_and_holds_what_the_model_saw(tmp_path):
    path, opening = tmp_path / "review.csv", "Plan a trip to Rome."
    turns = [turn(opening), *((reply, turn)[n % 2](f"Day {n}.") for n in range(21))]
    seen = (opening, *(said.text for said in turns[-8:]))
    turns += [turn("Why?", confidence=0.1, history=seen), turn("Hm?", confidence=0.5)]
    write_review(worth_reviewing([dialogue("d", *turns)], 2), str(path))
    check_all(path)
    why, hm = ([said[:2] for said in row] for row in sorted(read(path), key=len, reverse=True))
    said = [(one.role, one.text) for one in turns]
    assert why == [said[0], *said[-10:-1]]
    assert hm == [said[0], *said[-7:]]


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

    sheet[0]["rewrite"], sheet[1]["checked"], sheet[2]["rewrite"] = "Is Rome far?", " Yes", ""
    save(sheet, path)
    rome = ("assistant", "Rome.", None)
    assert read(path) == [
        [("user", "A city?", None), rome, ("user", "Is it far?", "Is Rome far?")],
        [rome, ("user", "Why?", "Why Rome?")],
        [("user", "Hm?", None)],
    ]


def test_only_rows_that_were_checked_or_changed_are_learnt_and_the_rest_counted(tmp_path):
    path = tmp_path / "review.csv"
    asked = turn("Why?", "Why\nRome?", confidence=0.5, history=("A city?", "Rome."))
    write_review([asked], str(path))
    [row] = rows(path)
    edits = [{"checked": "TRUE"}, {"rewrite": "Why Oslo?"}, {}, {"rewrite": "Why\r\nRome? "}]
    save(
        [row | each for each in [*edits, {"checked": "no"}, {"checked": "x", "rewrite": ""}]], path
    )
    references = Counter(turns[-1][2] for turns in read(path))
    assert references == {"Why\nRome?": 1, "Why Oslo?": 1, None: 4}
    in_order = sorted(read_dialogues([str(path)])[0], key=lambda turns: turns[0].source_line)
    assert account_of(in_order) == (
        "2 of 6 rows used; left out: 2 neither checked nor changed, "
        "1 with a mark other than x or yes in checked, 1 with an empty rewrite"
    )


def test_the_account_of_a_run_gives_its_own_causes():
    taught = turn("Why?", "Why Rome?", reference="Why Rome?")
    turns = [taught, reply("Sun."), withheld("How?", "How Rome?"), turn("Hm?", reason="unresolved")]
    assert account_of([turns]) == (
        "1 of 3 rows used; left out: 1 with a withheld rewrite, 1 unresolved"
    )


@pytest.mark.parametrize("text", FORMULAS + VALUES)
def test_a_cell_that_a_spreadsheet_would_interpret_stays_text(tmp_path, text):
    path = tmp_path / "review.csv"
    write_review([turn(text, dialogue_id=text, history=(text,), confidence=0.5)], str(path))
    [row] = rows(path)
    assert {row[name] for name in ("dialogue_id", "history_1", "text", "rewrite")} == {"'" + text}
    check_all(path)
    assert read(path) == [[("assistant", text, None), ("user", text, text)]]


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.text("='\",;\t\n -@1a한😀", max_size=12).filter(str.strip))
def test_any_text_comes_back_unchanged(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "review.csv"
    write_review([turn(text, history=(text,), confidence=0.5)], str(path))
    check_all(path)
    assert read(path) == [[("assistant", text, None), ("user", text, text)]]
