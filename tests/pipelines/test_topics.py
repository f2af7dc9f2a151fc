"""The command, on runs of the copy task and with a tiny encoder."""

from collections import Counter

import pyarrow.parquet as pq
import pytest

from pipelines import topics
from tests.pipelines.support import error_line, rewrites_in, run, split_in_two_days, stamps


@pytest.fixture
def find(backbones):
    def find(runs, output, *more):
        inputs = [flag for folder in runs for flag in ("--input", folder)]
        flags = *inputs, "--output", output, "--encoder", backbones["bert"], *more
        return topics.main(list(map(str, flags)))

    return find


def test_every_user_turn_has_a_topic_and_the_table_counts_them(find, unbroken, tmp_path, capsys):
    assert find([unbroken], tmp_path, "--topics", 3, "--fit-turns", 15) == 0
    assert "3 topics in 36 user turns" in capsys.readouterr().out
    turns = pq.read_table(tmp_path / "turns").to_pylist()
    asked = [
        (row.dialogue_id, row.turn_index) for row in rewrites_in(unbroken) if row.role == "user"
    ]
    assert sorted((row["dialogue_id"], row["turn_index"]) for row in turns) == asked
    table = pq.read_table(tmp_path / "topics.parquet").to_pylist()
    assert {row["topic"]: row["turns"] for row in table} == Counter(row["topic"] for row in turns)
    dialogues = Counter(topic for _, topic in {(row["dialogue_id"], row["topic"]) for row in turns})
    assert {row["topic"]: row["dialogues"] for row in table} == dialogues
    assert [row["turns"] for row in table] == sorted((row["turns"] for row in table), reverse=True)
    assert "a sample of 15 turns" in (tmp_path / "report.html").read_text()

    before = stamps(tmp_path)
    assert find([unbroken], tmp_path) == 2 and "--overwrite" in error_line(capsys)
    assert find([unbroken], tmp_path, "--overwrite", "--topics", 99) == 2
    assert "--topics 99" in error_line(capsys) and stamps(tmp_path) == before


def test_a_dialogue_of_two_days_counts_once_and_a_private_run_shows_no_turn(
    find, log, tiny_checkpoint, tmp_path
):
    logs, days = split_in_two_days(log, tmp_path / "logs"), [tmp_path / "mon", tmp_path / "tue"]
    assert run(logs / "0.jsonl", days[0], tiny_checkpoint, "--report-samples", 0) == 0
    assert run(logs / "1.jsonl", days[1], tiny_checkpoint, "--after", days[0]) == 0
    for runs, turns in (days, 36), (days[1:], 24):
        assert find(runs, tmp_path / "topics", "--topics", 1, "--overwrite") == 0
        [topic] = pq.read_table(tmp_path / "topics" / "topics.parquet").to_pylist()
        assert (topic["turns"], topic["dialogues"]) == (turns, 12)
        assert bool(topic["typical"]) == (days[0] not in runs)
        assert pq.read_table(tmp_path / "topics" / "turns").num_rows == turns


@pytest.mark.parametrize("name", ["run.json", "report.html", "topics.json", "topics.parquet"])
def test_files_of_a_run_or_another_program_are_never_replaced(find, unbroken, tmp_path, name):
    (tmp_path / name).write_text("{}")
    assert find([unbroken], tmp_path, "--overwrite") == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]
