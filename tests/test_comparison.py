import json
from dataclasses import replace

import pyarrow.parquet as pq
import pytest

from benchmarks.comparison import at_threshold, main, routed, sample
from benchmarks.ways import Timed
from cgm_core import Turn
from cgm_core.rewriting.outcome import Outcome
from pipelines.evaluation.verdicts import rewrite_id
from schemas.arrow import table_to_rewrites
from schemas.errors import ModelError
from tests import tiny
from tests.llm_server import copying, error

TURN = Turn(dialogue_id="a", turn_index=2, text="Who is that?")


def timed(rewrite, seconds, **outcome):
    status = outcome.pop("status", "rewritten")
    return Timed(replace(Outcome(status, **outcome).row(TURN), rewrite=rewrite), seconds)


def test_a_sample_is_even_over_the_sets_grows_at_its_end_and_hides_the_references():
    sets = [
        [[Turn(**turn) for turn in tiny.dialogue(kind + name, name)] for name in tiny.NAMES]
        for kind in "ab"
    ]
    chosen = sample(sets, 10)
    assert chosen[:4] == sample(sets, 4)
    assert [one.turn.dialogue_id[0] for one in chosen] == ["a", "b"] * 5
    assert all(one.reference and len(one.earlier) == one.turn.turn_index for one in chosen)
    assert not any(turn.reference for one in chosen for turn in (*one.earlier, one.turn))


def test_the_llm_gets_only_doubted_turns_and_its_time_counts_even_where_it_is_withheld():
    left = timed(TURN.text, 1, status="unchanged", need=0.9)
    local = [timed("sure", 1, confidence=0.9), left, left]
    llm = [timed("llm", 10, confidence=chance) for chance in (0.9, 0.9, 0.6)]
    both = routed(local, at_threshold(llm, 0.8))
    expected = [("sure", 1), ("llm", 11), (TURN.text, 11)]
    assert [(row.rewrite, seconds) for row, seconds in both] == expected


def test_a_comparison_resumes_asks_nothing_twice_and_is_scored_by_verdicts(
    llm, tiny_checkpoint, tmp_path, capsys
):
    (tmp_path / "labelled").mkdir()
    turns = [
        turn | {"reference": f"Who is {name}?" if turn["turn_index"] == 2 else None}
        for name in ("Bo", "Cy", "Di")
        for turn in tiny.dialogue(name, name)
    ]
    (tmp_path / "labelled/met.jsonl").write_text("\n".join(map(json.dumps, turns)))
    (verdicts := tmp_path / "verdicts.txt").touch()
    output = tmp_path / "out"
    shown = [*map(str, (tmp_path, output, "--verdicts", verdicts, "--turns", 2, "--sets", "met"))]
    ways = ["--ways", "local", "references", "edits", "text", "condense"]
    command = [*shown, *ways, "--model", str(tiny_checkpoint), *llm.flags]
    asked = []

    def respond(call):
        said = call.body["messages"][-1]["content"]
        if "I met" in said:
            if len(asked) == 1 and not (tmp_path / "failed").exists():
                (tmp_path / "failed").touch()
                return error(401)
            asked.append(said)
        return "Who is my friend?" if "Standalone question" in said else copying(call)

    llm.respond = respond
    with pytest.raises(ModelError):
        main(command)
    main(command)
    for path in output.glob("text-mock/rewrites/*"):
        path.unlink()
    main(command)
    assert len(asked) == 2 * 3

    assert "4 rewrites lack a verdict" in capsys.readouterr().out
    sheet = (output / "unjudged.txt").read_text()
    assert sheet.count("=> Who is that ") == sheet.count("=> Who is my friend?") == 2
    first, second = table_to_rewrites(pq.read_table(output / "edits-mock/rewrites"))
    verdicts.write_text(f"{rewrite_id(first)} good\n{rewrite_id(second)} wrong\n")
    main(shown)
    table = capsys.readouterr().out
    assert "| edits-mock | 0 | 2 | 0 | 50 | 50 | 0 |" in table
    assert "| condense-mock |  | 2 | 0 | 0 | 0 | 2 |" in table
    assert f"| local-{tiny_checkpoint.name} |  | 2 | 0 | 100 | 100 | 0 |" in table
    log = map(json.loads, (output / "sample.jsonl").read_text().splitlines())
    assert [bool(turn["reference"]) for turn in log] == [False, False, True] * 2
