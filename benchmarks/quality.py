"""The quality tables of docs/quality.md. References are taken out of what the model is given.

python -m benchmarks.quality "$CGM_DATA" [--model DIR] [--table headline variants precision]
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random
from statistics import mean

from cgm_core import Rewrite, Rewriter, Turn, metrics
from pipelines.readers import ReadSettings, read_dialogues

Dialogues = list[list[Turn]]
Scored = list[tuple[Rewrite, metrics.Prediction]]

SETS = ["camrest.test", "task.test", "canard.dev", "mudoco.dev", "incar.test", "support.test"]
DEV_SETS = ["camrest.dev", "canard.dev", "mudoco.dev", "incar.dev"]
FIGURES = {
    "exact_match": "EM",
    "bleu": "BLEU",
    "restored_f1": "F1",
    "exact_match_complete": "left alone",
}


class Bench:
    def __init__(self, data: Path, model: str | None, turns: int) -> None:
        self.data, self.model, self.turns = data, model, turns
        self.rewriter = cache(lambda **settings: Rewriter.load(model, **settings))

    def read(self, name: str) -> Dialogues:
        own = Path(__file__).parents[1] / "data" / f"{name}.jsonl"
        path = own if own.exists() else self.data / "labelled" / f"{name}.jsonl"
        return read_dialogues([str(path)], ReadSettings())[0]

    def sample(self, name: str) -> Dialogues:
        """Random dialogues with about `turns` labelled turns among them."""
        dialogues, chosen, labelled = self.read(name), [], 0
        for dialogue in Random(0).sample(dialogues, len(dialogues)):
            if labelled < self.turns:
                chosen.append(dialogue)
                labelled += sum(bool(turn.reference) for turn in dialogue)
        return chosen

    def run(self, dialogues: Dialogues, **settings: object) -> Scored:
        gold = settings.get("history") == "gold"
        given = [[t if gold else replace(t, reference=None) for t in d] for d in dialogues]
        results = self.rewriter(**settings).rewrite_dialogues(given)
        return [
            (result, metrics.Prediction(turn.text, result.rewrite, turn.reference))
            for dialogue, rewrites in zip(dialogues, results, strict=True)
            for turn, result in zip(dialogue, rewrites, strict=True)
            if turn.reference
        ]

    def spliced(self, name: str) -> Dialogues:
        """Each dialogue after the opening exchange of one from another set."""
        random = Random(0)
        others = [
            dialogue[:2]
            for other in ("camrest.test", "mudoco.dev", "incar.test", "support.test")
            if other != name.replace("task", "camrest")
            for dialogue in self.sample(other)
            if [turn.role for turn in dialogue[:2]] == ["user", "assistant"]
        ]
        return [
            [replace(turn, reference=None) for turn in random.choice(others)] + dialogue
            for dialogue in self.sample(name)
        ]


def figures(predictions: list[metrics.Prediction]) -> list[str]:
    counts: Counter[str] = Counter()
    for prediction in predictions:
        counts.update(metrics.count(prediction))
    values = {figure.metric: figure.value for figure in metrics.figures(counts)}
    return ["-" if values[name] is None else f"{values[name]:.1f}" for name in FIGURES]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))


def headline(bench: Bench) -> None:
    header("set", "turns", *FIGURES.values(), "EM unchanged", "BLEU unchanged")
    rewritten = []
    for name in SETS:
        scored = bench.run(bench.read(name), **({"history": "gold"} if name == "task.test" else {}))
        unchanged = figures([replace(p, rewrite=p.text) for _, p in scored])
        row(name, len(scored), *figures([p for _, p in scored]), *unchanged[:2])
        rewritten.append([(r.confidence, p.is_right) for r, p in scored if r.status == "rewritten"])

    header("set", "rewrites", "mean confidence", "exact", "exact in the more confident half")
    for name, pairs in zip([*SETS, "all"], [*rewritten, sum(rewritten, [])], strict=True):
        confidences, right = zip(*sorted(pairs, key=lambda pair: -pair[0]), strict=True)
        shares = (mean(confidences), mean(right), mean(right[: len(right) // 2]))
        row(name, len(pairs), *(f"{100 * share:.1f}" for share in shares))


def variants(bench: Bench) -> None:
    print("\nEach cell:", " / ".join(FIGURES.values()))
    header("set", "resolved", "gold", "raw", "spliced, gate", "spliced, no gate")
    openings: dict[bool, list[bool]] = {True: [], False: []}
    for name in SETS:
        modes = ({}, {"history": "gold"}, {"history": "raw"})
        runs = [bench.run(bench.sample(name), **mode) for mode in modes]
        # Nothing in its own dialogue comes before an opening, so it is its own reference.
        spliced = [
            [*d[:2], replace(d[2], reference=d[2].text), *d[3:]] if d[2].role == "user" else d
            for d in bench.spliced(name)
        ]
        labelled = {
            (t.dialogue_id, t.turn_index) for d in bench.sample(name) for t in d if t.reference
        }
        for gate in openings:
            scored = bench.run(spliced, **({} if gate else {"gate": False}))
            openings[gate] += [p.is_right for r, p in scored if r.turn_index == 0]
            runs.append([(r, p) for r, p in scored if (r.dialogue_id, r.turn_index) in labelled])
        row(name, *(" / ".join(figures([p for _, p in scored])) for scored in runs))
    for gate, right in openings.items():
        print(f"gate {gate}: {100 * mean(right):.1f}% of {len(right)} spliced openings left alone")


def precision(bench: Bench) -> None:
    header("precision", "turns", *FIGURES.values())
    dialogues = [dialogue for name in DEV_SETS for dialogue in bench.sample(name)]
    for name in ("fp32", "int8"):
        scored = bench.run(dialogues, precision=name, device="cpu")
        row(name, len(scored), *figures([p for _, p in scored]))


TABLES = {"headline": headline, "variants": variants, "precision": precision}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--table", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--turns", type=int, default=60, help="of each set, the headline aside")
    arguments = parser.parse_args()
    for table in arguments.table:
        TABLES[table](Bench(arguments.data, arguments.model, arguments.turns))
