"""Whether a rewrite brings in the reference's content words, however it words the rest.

These are the measures for real logs, where many wordings are right.
"""

from collections.abc import Iterator

from cgm_core.metrics.basics import Counts, Figure, Prediction, share
from cgm_core.text.english import UNSCORED_WORDS

# A word is known by its first letters, so that its inflections count as one.
_LETTERS_COMPARED = 5


def is_fixed(prediction: Prediction) -> bool | None:
    """Whether the rewrite adds half or more of what the reference adds; None if that is nothing."""
    added, wanted = _added_content(prediction)
    return _half_are_in(wanted, added)


def is_on_target(prediction: Prediction) -> bool | None:
    """Whether half or more of what the rewrite adds is the reference's; None if it adds nothing."""
    added, wanted = _added_content(prediction)
    return _half_are_in(added, wanted)


_VERDICTS = {"fixed": is_fixed, "on_target": is_on_target}


def count(prediction: Prediction) -> Counts:
    counts: Counts = {}
    for metric, judge in _VERDICTS.items():
        if (verdict := judge(prediction)) is not None:
            counts |= {f"{metric}.turns": 1, f"{metric}.right": int(verdict)}
    return counts


def figures(counts: Counts) -> Iterator[Figure]:
    for metric in _VERDICTS:
        yield share(metric, counts, f"{metric}.right", f"{metric}.turns")


def _added_content(prediction: Prediction) -> tuple[set[str], set[str]]:
    """What the rewrite adds to the text, and what the reference does."""
    text, rewrite, reference = prediction.tokens
    said = {token[:_LETTERS_COMPARED] for token in text}
    return _content(rewrite) - said, _content(reference) - said


def _content(tokens: list[str]) -> set[str]:
    words = (token for token in tokens if token.isalnum() and token not in UNSCORED_WORDS)
    return {word[:_LETTERS_COMPARED] for word in words}


def _half_are_in(words: set[str], others: set[str]) -> bool | None:
    return 2 * len(words & others) >= len(words) if words else None
