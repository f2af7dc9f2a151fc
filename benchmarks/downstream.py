"""What rewriting gains a single-turn classifier: each user turn's domain in Schema-Guided Dialogue.

pip install scikit-learn
python -m benchmarks.downstream "$CGM_DATA" [--model DIR] [--dialogues N] [--effort NAME]
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from benchmarks.bench import Dialogues, header, row
from benchmarks.intervals import gaps, levels
from cgm_core import Rewriter
from cgm_core.metrics import Counts, Figure
from cgm_core.metrics.basics import share
from pipelines.readers import ReadSettings, read_dialogues

FOLDS = 5


@dataclass(frozen=True)
class Case:
    """A user turn. Its history is as it was said."""

    dialogue_id: str
    history: tuple[str, ...]
    text: str
    rewrite: str
    domain: str
    switches: bool


FORMS: dict[str, Callable[[Case], str]] = {
    "as typed": lambda case: case.text,
    "with the whole history joined on": lambda case: " ".join([*case.history, case.text]),
    "with the exchange before it joined on": lambda case: " ".join([*case.history[-2:], case.text]),
    "rewritten": lambda case: case.rewrite,
}
GROUPS: dict[str, Callable[[Case], bool]] = {
    "all turns": lambda case: True,
    "those rewritten": lambda case: case.rewrite != case.text,
    "the first after a switch": lambda case: case.switches,
}


def cases_of(dialogues: Dialogues, rewriter: Rewriter) -> Iterator[Case]:
    """A turn takes its reply's domain.

    "Thanks. Now find me a hotel" touches two, and the log gives it the one that it leaves.
    """
    unlabelled = [[replace(turn, domain=None) for turn in dialogue] for dialogue in dialogues]
    for turns, results in zip(dialogues, rewriter.rewrite_dialogues(unlabelled), strict=True):
        for place, (turn, result) in enumerate(zip(turns[:-1], results, strict=False)):
            if turn.role == "user":
                domain = turns[place + 1].domain
                yield Case(
                    dialogue_id=turn.dialogue_id,
                    history=tuple(earlier.text for earlier in turns[:place]),
                    text=turn.text,
                    rewrite=result.rewrite,
                    domain=domain,
                    switches=place > 0 and turns[place - 1].domain != domain,
                )


def counted(cases: Sequence[Case], form: Callable[[Case], str]) -> list[Counts]:
    """By dialogue. Each is classified by a model that learnt from the others, in the same form."""
    predicted = cross_val_predict(
        make_pipeline(
            TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), LinearSVC(random_state=0)
        ),
        [form(case) for case in cases],
        [case.domain for case in cases],
        groups=[case.dialogue_id for case in cases],
        cv=GroupKFold(FOLDS, shuffle=True, random_state=0),
    )
    dialogues: dict[str, Counter[str]] = defaultdict(Counter)
    for case, domain in zip(cases, predicted, strict=True):
        for group, holds in GROUPS.items():
            if holds(case):
                right = int(domain == case.domain)
                dialogues[case.dialogue_id].update({group: 1, f"{group}.right": right})
    return list(dialogues.values())


def accuracy(counts: Counts) -> Iterator[Figure]:
    return (share(group, counts, f"{group}.right", group) for group in GROUPS)


def write_tables(cases: Sequence[Case]) -> None:
    forms = {name: counted(cases, form) for name, form in FORMS.items()}
    header("accuracy", *(f"{name} ({sum(map(holds, cases)):,})" for name, holds in GROUPS.items()))
    for name, counts in forms.items():
        row(name, *levels(counts, accuracy).values())

    typed = forms.pop("as typed")
    header("less as typed", *GROUPS)
    for name, counts in forms.items():
        row(name, *gaps(counts, typed, accuracy).values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--dialogues", type=int, default=400, help="a fixed random sample's size")
    parser.add_argument("--effort")
    arguments = parser.parse_args()
    log = read_dialogues([str(arguments.data / "logs/sgd.jsonl.gz")], ReadSettings())[0]
    if not FOLDS <= arguments.dialogues <= len(log):
        parser.error(f"--dialogues must be from {FOLDS} to {len(log)}")
    sample = Random(0).sample(log, len(log))[: arguments.dialogues]
    settings = {"effort": arguments.effort} if arguments.effort else {}
    write_tables(list(cases_of(sample, Rewriter.load(arguments.model, **settings))))
