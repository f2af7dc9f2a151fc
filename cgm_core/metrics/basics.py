"""What every family of metrics takes and gives."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

# Whole numbers only: a sum of floats would depend on the order of its terms.
Counts = dict[str, int]
ONE = 10**9

HAN = "\u4e00-\u9fff"
_TOKEN = re.compile(rf"[{HAN}]|[^\W{HAN}]+|[^\w\s]")


def tokenize(text: str) -> list[str]:
    """Lower-cased words and punctuation marks. Each Chinese character is a word."""
    return _TOKEN.findall(text.lower())


@dataclass(frozen=True)
class Prediction:
    """What was said, what a system made of it, and what it should have."""

    text: str
    rewrite: str
    reference: str

    @cached_property
    def tokens(self) -> tuple[list[str], list[str], list[str]]:
        return tokenize(self.text), tokenize(self.rewrite), tokenize(self.reference)

    @property
    def is_right(self) -> bool:
        _, rewrite, reference = self.tokens
        return rewrite == reference

    @property
    def needs_rewrite(self) -> bool:
        text, _, reference = self.tokens
        return text != reference


class Figure(NamedTuple):
    """A score from 0 to 100 over `n` turns, or None where it does not apply."""

    metric: str
    value: float | None
    n: int
    signature: str | None = None


def fixed(score: float) -> int:
    """A score from 0 to 1 as a count, in units of 1 / ONE."""
    return round(score * ONE)


def percent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


def share(metric: str, counts: Counts, part: str, whole: str) -> Figure:
    n = counts.get(whole, 0)
    return Figure(metric, percent(counts.get(part, 0), n), n)


def mean(metric: str, counts: Counts, total: str, turns: str) -> Figure:
    """The mean of scores that were summed as `fixed` numbers."""
    n = counts.get(turns, 0)
    return Figure(metric, percent(counts.get(total, 0), n * ONE), n)
