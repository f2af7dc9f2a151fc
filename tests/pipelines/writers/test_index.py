"""Each turn of a log gets the row that stands for it, whichever day's run wrote that row."""

import json
from contextlib import closing
from dataclasses import asdict

import pytest

from pipelines.readers import ReadSettings
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.order import by_id
from pipelines.readers.reading import read_split
from pipelines.stages import stored_links
from pipelines.stages.continuing import LogKinds, go_on
from pipelines.writers.index import Index, Run
from pipelines.writers.records_as_written import read_items
from schemas import Rewrite, arrow
from tests.pipelines.stages.test_alignment import chat, message, node, rows, second


@pytest.fixture
def last_day(tmp_path):
    """Runs the days. Gives the indices of the last log's user turns, and the two counts."""

    def last_day(*days, is_rotated=False, first_named=0):
        links, written, runs = [], [], []
        for number, records in enumerate(days):
            path = tmp_path / ("log.jsonl" if is_rotated else f"{number}.jsonl")
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
            [log] = plan_reading([str(path)], ReadSettings())
            kinds = LogKinds.of([log])
            linked, kept = stored_links.link_after(list(read_split(log)), links, kinds.row_logs)
            links.append(stored_links.from_table(stored_links.to_table(kept)))
            dialogues = list(go_on(linked.turns, by_id(written), kinds))
            new = [
                Rewrite(**asdict(turn), rewrite=str(turn.turn_index), status="rewritten")
                for dialogue in dialogues
                for turn in dialogue.turns
            ]
            written += new
            repeats = stored_links.repeats_of(linked) + [r for d in dialogues for r in d.repeats]
            runs.append(Run([new], arrow.table_to_repeats(arrow.repeats_to_table(repeats))))
        with closing(Index(runs[first_named:], [])) as index:
            found = [index.found_in(log, line, record) for line, record, _ in read_items(log)]
            asked = (
                sorted(f.result.rewrite for f in each if f.result.text.islower()) for each in found
            )
            return " ".join(filter(None, map("".join, asked))), index.uncovered

    return last_day


def requests(*said):
    return [
        {"session_id": "s", "messages": list(map(message, each[:-1])), "response": each[-1]}
        for each in said
    ]


@pytest.mark.parametrize("is_rotated", [False, True])
@pytest.mark.parametrize(
    ("days", "indices"),
    [
        ([requests("aA", "aAyB", "yByC", "yCyD")], "0 02 24 46"),
        ([requests("aAyB", "aA")], "02 0"),
        ([requests("aA", "aAyB"), requests("aAyByC")], "024"),
        ([requests("aA"), requests("aA", "aAyB"), requests("aA", "aAyB", "yByC")], "0 02 24"),
        ([rows("yAyBcC"), rows("yBcCyD")], "2 4 6"),
        ([rows("aAbB", second), rows("bBcC", second)], "2 4"),
        ([chat("yAyB"), chat("yAyByC")], "024"),
        (
            [[node("a", None), node("A", "a")], [node("a", None), node("A", "a"), node("b", "A")]],
            "0 2",
        ),
    ],
)
def test_a_repeat_has_the_row_of_its_own_first_reading(last_day, days, indices, is_rotated):
    assert last_day(*days, is_rotated=is_rotated) == (indices, 0)


def test_a_repeat_of_a_run_that_is_not_named_is_counted(last_day):
    assert last_day(rows("yAyBcC"), rows("yBcCyD"), first_named=1) == ("6", 2)


def test_a_replaced_logs_rows_are_not_put_into_its_successor(last_day):
    assert last_day(chat("aAbB"), chat("x", name="d"), is_rotated=True) == ("0", 0)
