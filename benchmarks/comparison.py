"""A plain prompt, `--llm` and a local checkpoint on the same turns of real chats: see docs/llm.md.

python -m benchmarks.comparison "$CGM_DATA" OUTPUT [--ways WAY...] [--llm URL --llm-model NAME]

Turns go one at a time, and each result is kept as it comes, so the same command resumes.
The table is of every way that OUTPUT holds. With no --ways, nothing runs and no model is loaded.
"""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random
from urllib.parse import quote

import pyarrow.parquet as pq
from rich.progress import track

from benchmarks.bench import Bench, header, row
from benchmarks.quality import REAL_SETS, VERDICTS, shares
from benchmarks.ways import Sampled, Timed, Way, Ways
from cgm_core import Turn
from cgm_core.rewriting.outcome import Outcome
from cgm_core.rewriting.referral import SURE_NEED
from cgm_core.rewriting.routing import needs_llm
from pipelines import files
from pipelines.evaluation.blind_sheet import write_sheet
from pipelines.evaluation.verdicts import Verdicts, judge, read_verdicts, to_judge, verdict_on
from schemas.arrow import rewrites_to_table, table_to_rewrites
from schemas.settings import RewriteSettings

WAYS = ("local", "references", "edits", "text", "condense")
NEED_A_SERVER = ("edits", "text", "condense")
THRESHOLDS = (0, 0.5, 0.7, 0.8, 0.9)

Results = Mapping[str, Sequence[Timed]]


def sample(sets: Sequence[Sequence[Sequence[Turn]]], turns: int) -> list[Sampled]:
    """As many labelled turns of each set. A larger sample begins with a smaller one."""

    def shuffled(dialogues: Sequence[Sequence[Turn]]) -> list[Sampled]:
        labelled = []
        for dialogue in dialogues:
            blind = [replace(turn, reference=None) for turn in dialogue]
            labelled += (
                Sampled(blind[:at], blind[at], turn.reference)
                for at, turn in enumerate(dialogue)
                if turn.reference
            )
        return Random(0).sample(labelled, len(labelled))

    return [one for each in zip(*map(shuffled, sets), strict=False) for one in each][:turns]


def run(way: Way, turns: Sequence[Sampled], folder: Path) -> None:
    for sampled in track(turns, folder.name):
        if not (path := _file_of(sampled, folder)).exists():
            result, seconds = way(sampled)
            extra = json.dumps({"seconds": seconds})
            stored = replace(result, reference=sampled.reference, extra=extra)
            files.write_parquet(str(path), rewrites_to_table([stored]))


def read_results(turns: Sequence[Sampled], output: Path) -> Results:
    """A way that lacks a turn is left out, so that all figures are of the same turns."""
    results = {}
    for folder in sorted(path.parent for path in output.glob("*/rewrites")):
        paths = [_file_of(sampled, folder) for sampled in turns]
        if missing := sum(not path.exists() for path in paths):
            print(f"{folder.name} lacks {missing} of the {len(turns)} turns, and is left out")
            continue
        rows = (table_to_rewrites(pq.read_table(path))[0] for path in paths)
        results[folder.name] = [Timed(one, json.loads(one.extra)["seconds"]) for one in rows]
    return results


def at_threshold(results: Sequence[Timed], least: float) -> list[Timed]:
    """As if an LLM's rewrites under this confidence were withheld."""
    return [
        Timed(replace(one, status="abstained", rewrite=one.text), seconds)
        if one.status == "rewritten" and (one.confidence or 0) < least
        else Timed(one, seconds)
        for one, seconds in results
    ]


def routed(local: Sequence[Timed], llm: Sequence[Timed]) -> Iterator[Timed]:
    """`--llm` on default flags: the LLM gets only the turns that the local model doubts."""
    for own, answer in zip(local, llm, strict=True):
        if not needs_llm(own.row, RewriteSettings().llm_below):
            yield own
            continue
        is_complete = answer.row.reason == "llm_complete" and (own.row.need or 0) < SURE_NEED
        is_taken = answer.row.status == "rewritten" or is_complete
        yield Timed(answer.row if is_taken else own.row, own.seconds + answer.seconds)


def print_table(results: Results, verdicts: Verdicts) -> None:
    def line(name: str, least: object, timed: Sequence[Timed]) -> None:
        found, seconds = judge([one.row for one in timed], verdicts), sum(t.seconds for t in timed)
        withheld = sum(one.row.status == "abstained" for one in timed)
        speed = f"{len(timed) / seconds:.2g}" if seconds else "-"
        row(name, least, found.rewrites, withheld, *shares(found), found.unjudged, speed)

    counts = "rewrites", "withheld", "sound", "solved", "unjudged"
    header("way", "least confidence", *counts, "turns a second")
    local = [name for name in results if name.startswith("local")]
    checked = [name for name in results if name.startswith(("references", "edits", "text"))]
    for name in results:
        if name not in checked:
            line(name, "", results[name])
    for name, least in product(checked, THRESHOLDS):
        line(name, least, at_threshold(results[name], least))
    for first, name, least in product(local, checked, THRESHOLDS):
        timed = list(routed(results[first], at_threshold(results[name], least)))
        line(f"{first}, then {name}", least, timed)


def write_for_judging(
    turns: Sequence[Sampled], results: Results, verdicts: Verdicts, output: Path
) -> None:
    """`sample.jsonl` has the sampled turns' dialogues, with references on those turns alone."""
    dialogues: dict[str, list[Turn]] = {}
    for sampled in sorted(turns, key=lambda one: len(one.earlier)):
        known = dialogues.setdefault(sampled.turn.dialogue_id, [])
        known += [
            *sampled.earlier[len(known) :],
            replace(sampled.turn, reference=sampled.reference),
        ]
    fields = "dialogue_id", "turn_index", "role", "text", "reference"
    records = ({f: getattr(turn, f) for f in fields} for one in dialogues.values() for turn in one)
    lines = "".join(f"{json.dumps(record)}\n" for record in records)
    files.write_bytes(str(output / "sample.jsonl"), lines.encode())

    rewrites = to_judge([one.row for timed in results.values() for one in timed])
    unjudged = (one for one in rewrites if not verdict_on(one, verdicts))
    parts = ([Outcome("skipped").row(turn) for turn in one] for one in dialogues.values())
    sheet = output / "unjudged.txt"
    if count := write_sheet(unjudged, parts, str(sheet)):
        print(f"\n{count} rewrites lack a verdict, and count as harmful: see {sheet}")


def _file_of(sampled: Sampled, folder: Path) -> Path:
    name = quote(f"{sampled.turn.dialogue_id}-{sampled.turn.turn_index}", safe="")
    return folder / "rewrites" / f"turn-{name}.parquet"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=[])
    parser.add_argument("--model", help="the local checkpoint, whose verifier also reads the LLM")
    for flag in "--llm", "--llm-model", "--llm-options":
        parser.add_argument(flag, help="as in cgm rewrite")
    parser.add_argument("--sets", nargs="+", default=REAL_SETS)
    parser.add_argument("--turns", type=int, default=150)
    parser.add_argument("--verdicts", type=Path, default=VERDICTS)
    arguments = parser.parse_args(argv)
    if not (arguments.llm and arguments.llm_model) and set(arguments.ways) & set(NEED_A_SERVER):
        parser.error(f"{', '.join(NEED_A_SERVER)} need --llm and --llm-model")

    output, verdicts = arguments.output, read_verdicts(str(arguments.verdicts))
    turns = sample(list(map(Bench(arguments.data, None).read, arguments.sets)), arguments.turns)
    llm = {name: getattr(arguments, name) for name in ("llm", "llm_model", "llm_options")}
    # A time-out would be measured as the LLM's failure. Thresholds are applied by the table.
    patient = {"llm_timeout": 3600} if arguments.llm else {}
    settings = RewriteSettings(**llm, **patient, min_confidence=0)
    ways = Ways(arguments.model, settings, output / "replies")
    for name in arguments.ways:
        model = arguments.llm_model if name in NEED_A_SERVER else arguments.model or "default"
        run(getattr(ways, name), turns, output / f"{name}-{Path(model).name}")
    results = read_results(turns, output)
    print_table(results, verdicts)
    write_for_judging(turns, results, verdicts, output)


if __name__ == "__main__":
    main()
