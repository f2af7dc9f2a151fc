"""What the quality benchmarks share. References are taken out of what a model is given."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

from cgm_core import Rewrite, Rewriter, Turn, metrics
from pipelines.readers import ReadSettings, read_dialogues

Dialogues = list[list[Turn]]
Scored = list[tuple[Rewrite, metrics.Prediction]]

DEV_SETS = ["camrest.dev", "canard.dev", "mudoco.dev", "incar.dev"]
FIGURES = {
    "exact_match": "EM",
    "bleu": "BLEU",
    "restored_f1": "F1",
    "exact_match_complete": "left alone",
}


class Bench:
    def __init__(self, data: Path, model: str | None, turns: int = 0) -> None:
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


def figures(predictions: list[metrics.Prediction], names: Iterable[str] = FIGURES) -> list[str]:
    counts: Counter[str] = Counter()
    for prediction in predictions:
        counts.update(metrics.count(prediction))
    values = {figure.metric: figure.value for figure in metrics.figures(counts)}
    return ["-" if values[name] is None else f"{values[name]:.1f}" for name in names]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
