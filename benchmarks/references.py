"""How many references the faithfulness rule lets through, and why it withholds the rest.

python -m benchmarks.references "$CGM_DATA"/chats/*.train.jsonl [--show]

No model runs. A reference that is withheld is a right rewrite that no model could deliver.
"""

import argparse
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from benchmarks.bench import header, row
from cgm_core.rewriting.history import is_spoken
from cgm_core.text.language import is_foreign
from cgm_core.verification.rules import Fault, find_fault
from pipelines.readers import read_dialogues
from schemas import Example, Turn
from schemas.checkpoint import Faithfulness

RULE = Faithfulness(language="en")
UTTERANCES = 6

Judged = list[tuple[Turn, Fault | None]]


def example_of(turn: Turn, earlier: Sequence[Turn]) -> Example:
    """The last utterances as they were said, after the speaker's first if that is older."""
    runs = [
        ("\n".join(message.text for message in run), role == turn.role)
        for role, run in groupby(filter(is_spoken, earlier), lambda message: message.role)
    ]
    kept = [(said, own) for said, own in runs[:-UTTERANCES] if own][:1] + runs[-UTTERANCES:]
    return Example(tuple(said for said, _ in kept), turn.text, tuple(own for _, own in kept))


def judge(path: Path) -> Iterator[tuple[Turn, Fault | None]]:
    for dialogue in read_dialogues([str(path)])[0]:
        for index, turn in enumerate(dialogue):
            if turn.reference and turn.reference != turn.text:
                example = example_of(turn, dialogue[:index])
                if is_foreign(example, RULE.language):
                    yield turn, Fault("skipped as another language")
                else:
                    yield turn, find_fault(example, turn.reference, RULE)


def show_rate(name: str, judged: Judged) -> None:
    passed = sum(fault is None for _, fault in judged)
    row(name, len(judged), f"{100 * passed / len(judged):.1f}" if judged else "-")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true", help="list the withheld references")
    arguments = parser.parse_args()

    header("log", "references that differ", "% passed")
    every: Judged = []
    for log in arguments.logs:
        every += (judged := list(judge(log)))
        show_rate(log.name, judged)
    show_rate("all", every)

    withheld = [(turn, fault) for turn, fault in every if fault]
    header("cause", "references")
    for cause, count in Counter(fault.cause for _, fault in withheld).most_common():
        row(cause, count)
    if arguments.show:
        for turn, fault in sorted(withheld, key=lambda pair: pair[1]):
            print(f"\n{fault}\n  {turn.text!r}\n  {turn.reference!r}")
