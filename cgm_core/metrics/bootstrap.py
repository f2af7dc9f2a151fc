"""Is one system better than another? A paired bootstrap over dialogues.

Dialogues are drawn, not turns: a mistake in one turn is history for the next, so the turns of a
dialogue do not vary apart.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from cgm_core.metrics.basics import Counts, Figure


class Difference(NamedTuple):
    """`value` less `baseline_value`, with its 95% interval."""

    metric: str
    value: float | None
    baseline_value: float | None
    difference: float | None
    low: float | None
    high: float | None
    n: int


def paired_bootstrap(
    system: Sequence[Counts],
    baseline: Sequence[Counts],
    figures: Callable[[Counts], Iterable[Figure]],
    resamples: int,
) -> list[Difference]:
    """Each side gives the counts of each dialogue, in one order."""
    dialogues = len(system)
    keys = sorted({key for counts in (*system, *baseline) for key in counts})
    sides = np.array(  # side, dialogue, key
        [[[counts.get(key, 0) for key in keys] for counts in side] for side in (system, baseline)],
        dtype=np.int64,
    )

    def score(times_drawn: np.ndarray) -> list[tuple[Figure, Figure]]:
        ours, theirs = (
            dict(zip(keys, sums, strict=True)) for sums in (times_drawn @ sides).tolist()
        )
        return list(zip(figures(ours), figures(theirs), strict=True))

    random = np.random.default_rng(0)
    draws = (random.integers(dialogues, size=dialogues) for _ in range(resamples))
    # One dialogue resamples only to itself, and would claim an interval of no width.
    resampled = [score(np.bincount(draw, minlength=dialogues)) for draw in draws if dialogues > 1]

    differences = []
    for place, (ours, theirs) in enumerate(score(np.ones(dialogues, dtype=np.int64))):
        gaps = [gap for pairs in resampled if (gap := _gap(*pairs[place])) is not None]
        low, high = np.percentile(gaps, [2.5, 97.5]).tolist() if gaps else (None, None)
        gap = _gap(ours, theirs)
        differences.append(
            Difference(ours.metric, ours.value, theirs.value, gap, low, high, ours.n)
        )
    return differences


def _gap(ours: Figure, theirs: Figure) -> float | None:
    return None if ours.value is None or theirs.value is None else ours.value - theirs.value
