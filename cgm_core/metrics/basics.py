"""What a metric is, and what it takes and gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol, TypeVar

from schemas import Rewrite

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


@dataclass(frozen=True)
class RunPrediction(Prediction):
    """A prediction with the row that a run wrote for it. `reference` is "" without a label."""

    turn: Rewrite
    previous_domain: str | None  # the last domain that an earlier spoken turn was labelled with


class Figure(NamedTuple):
    """A score from 0 to 100 over `n` turns, or None where it does not apply."""

    metric: str
    value: float | None
    n: int
    signature: str | None = None


Counted = TypeVar("Counted", bound=Prediction, contravariant=True)


class Metric(Protocol[Counted]):
    """Any module with these two functions. It may give several figures."""

    def count(self, prediction: Counted) -> Counts:
        """What one turn adds to the sums, under keys that no other metric uses."""

    def figures(self, counts: Counts) -> Iterator[Figure]:
        """The scores of the turns whose counts were summed: the same ones, even for no turns."""


def as_count(score: float) -> int:
    """A score from 0 to 1 as a count, in units of 1 / ONE."""
    return round(score * ONE)


def percent(part: float, whole: float) -> float | None:
    return 100 * part / whole if whole else None


def share(metric: str, counts: Counts, part: str, whole: str) -> Figure:
    n = counts.get(whole, 0)
    return Figure(metric, percent(counts.get(part, 0), n), n)


def mean(metric: str, counts: Counts, total: str, turns: str) -> Figure:
    """The mean of scores that were summed through `as_count`."""
    n = counts.get(turns, 0)
    return Figure(metric, percent(counts.get(total, 0), n * ONE), n)
