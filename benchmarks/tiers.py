"""Speed against quality for several checkpoints: whole `Rewriter` calls, and the dev sets.

python -m benchmarks.tiers "$CGM_DATA" default build/fast [--table speed quality]
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.bench import DEV_SETS, FIGURES, Bench, figures, header, row
from benchmarks.speed import choose_dialogues, timed
from cgm_core import Rewriter

TIMED_TURNS = 1000  # about as many user turns as a part of a job has


def speed(data: Path, models: list[str]) -> None:
    header("model", "user turns a second", "against the first")
    dialogues = choose_dialogues(str(data / "logs/sgd.jsonl.gz"), TIMED_TURNS)
    turns = sum(turn.role == "user" for dialogue in dialogues for turn in dialogue)
    rates = []
    for model in models:
        rewriter = Rewriter.load(model)
        rewriter.rewrite_dialogues(dialogues[:2])
        rates.append(turns / timed(partial(rewriter.rewrite_dialogues, dialogues))[0])
        row(model, f"{rates[-1]:.1f}", f"{rates[-1] / rates[0]:.1f}x")


def quality(data: Path, models: list[str]) -> None:
    print("\nEach cell:", " / ".join(FIGURES.values()))
    header("model", *DEV_SETS, "pooled")
    for model in models:
        bench = Bench(data, model)
        sets = [[p for _, p in bench.run(bench.read(name))] for name in DEV_SETS]
        row(model, *(" / ".join(figures(predictions)) for predictions in [*sets, sum(sets, [])]))


TABLES = {"speed": speed, "quality": quality}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--table", nargs="+", choices=TABLES, default=list(TABLES))
    arguments = parser.parse_args()
    for table in arguments.table:
        TABLES[table](arguments.data, arguments.models)
