"""The Chinese and Korean tables of docs/papers.md, for a checkpoint made by its recipe.

python -m benchmarks.languages "$CGM_DATA" chinese|korean MODEL_DIR
"""

import argparse
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import mean

from benchmarks.bench import FIGURES, Bench, Scored, figures, header, row


def show(name: str, scored: Scored) -> None:
    row(name, len(scored), *figures([prediction for _, prediction in scored]))


def unchanged(scored: Scored) -> Scored:
    return [(result, replace(p, rewrite=p.text)) for result, p in scored]


def chinese(bench: Bench) -> None:
    """Only a dialogue's last turn is labelled; its history is as it was said, as in the paper."""
    dialogues = bench.read("rewrite_zh.test")
    greedy = bench.run(dialogues, history="gold")
    show("changing nothing", unchanged(greedy))
    show("greedy", greedy)
    show("4 beams", bench.run(dialogues, history="gold", beams=4))
    complete = [[replace(t, text=t.reference or t.text) for t in d] for d in dialogues]
    show("the references as turns, greedy", bench.run(complete, history="gold"))


def korean(bench: Bench) -> None:
    for name in "korean.test", "korean_switch.test":
        dialogues = bench.read(name)
        gated = bench.run(dialogues)
        show(f"{name}, changing nothing", unchanged(gated))
        show(f"{name}, gate", gated)
        show(f"{name}, no gate", bench.run(dialogues, gate=False))

    before = {(b.dialogue_id, b.turn_index): a for d in dialogues for a, b in pairwise(d)}
    judged = [result for result, _ in gated if result.same_domain is not None]
    for kind, same in ("switches", False), ("other turns", True):
        turns = [
            t for t in judged if (before[t.dialogue_id, t.turn_index].domain == t.domain) == same
        ]
        right = 100 * mean(turn.same_domain == same for turn in turns)
        print(f"the gate is right on {right:.1f}% of {len(turns)} {kind}")


TABLES = {"chinese": chinese, "korean": korean}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("language", choices=TABLES)
    parser.add_argument("model")
    arguments = parser.parse_args()
    header("", "turns", *FIGURES.values())
    TABLES[arguments.language](Bench(arguments.data, arguments.model))
