"""Finding a record's results by their text, for runs that stored no places."""

from contextlib import closing
from dataclasses import asdict, replace
from datetime import UTC, datetime

from pipelines.writers.older_runs import TextIndex
from pipelines.writers.views import openai_dialogues, user_turns
from schemas import Rewrite, Term, Turn


def turn(dialogue_id, line, text="And its price?", **more):
    place = {"source_file": "log", "source_line": line}
    return Turn(dialogue_id=dialogue_id, turn_index=0, role="user", text=text, **place, **more)


def row(turn, rewrite=None):
    status = "rewritten" if rewrite else "unchanged"
    return Rewrite(**asdict(turn), rewrite=rewrite or turn.text, status=status)


def test_the_turns_of_a_replaced_log_are_counted_as_lacking():
    monday = [row(turn("a", 1), "Monday's"), row(turn("a", 2, "Thanks"))]
    with closing(TextIndex([monday, [row(turn("b", 1), "Tuesday's")]], [])) as index:
        assert index.results("log", 1, [turn("b", 1)])[0].rewrite == "Tuesday's"
        assert index.unplaced == 2


def test_a_row_of_a_run_that_is_not_named_takes_no_other_rows_rewrite():
    with closing(TextIndex([[row(turn("a", 9), "Tuesday's")]], [])) as index:
        assert index.results("log", 1, [turn("a", 1)]) == [None]


def test_a_row_that_a_later_export_moved_is_found_by_its_time():
    times = [datetime(2024, 3, day, tzinfo=UTC) for day in (1, 2)]
    rows = [row(turn("a", i, timestamp=time), f"day {i}") for i, time in enumerate(times, 1)]
    with closing(TextIndex([rows], [])) as index:
        moved = [index.results("log", 7, [turn("a", 7, timestamp=time)])[0] for time in times]
        assert [result.rewrite for result in moved] == ["day 1", "day 2"] and not index.unplaced


def test_a_prompt_kept_in_extra_opens_the_openai_view():
    [item] = openai_dialogues([[row(turn("a", 1, extra='{"system": "Be brief."}'))]], True)
    assert item.record["messages"][0] == {"role": "system", "content": "Be brief."}


def test_the_turns_view_keeps_its_names_and_a_logs_own_values():
    asked = row(turn("a", 1, extra='{"status": "open", "content": [{"type": "image_url"}]}'))
    [item] = user_turns([[replace(asked, context=(Term("Dune", 0.5),))]], False)
    assert list(item.record.items())[-2:] == [
        ("context", [{"term": "Dune", "weight": 0.5}]),
        ("log_status", "open"),
    ]
    assert item.record["status"] == "unchanged"
