"""Table cells with 95% intervals, from the counts of each dialogue."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from cgm_core.metrics import Counts, Figure
from cgm_core.metrics.bootstrap import paired_bootstrap

RESAMPLES = 1000

Figures = Callable[[Counts], Iterable[Figure]]


def gaps(
    system: Sequence[Counts], baseline: Sequence[Counts], figures: Figures, sign: str = "+"
) -> dict[str, str]:
    """Each figure of `system`, less that of `baseline`."""
    return {
        gap.metric: "-"
        if gap.low is None
        else f"{gap.difference:{sign}.1f} ({gap.low:{sign}.1f}, {gap.high:{sign}.1f})"
        for gap in paired_bootstrap(system, baseline, figures, RESAMPLES)
    }


def levels(system: Sequence[Counts], figures: Figures) -> dict[str, str]:
    """Each figure itself, which is its gap from a system that scores 0."""

    def or_zero(counts: Counts) -> Iterator[Figure]:
        for figure in figures(counts):
            yield figure if any(counts.values()) else figure._replace(value=0.0)

    return gaps(system, [{}] * len(system), or_zero, sign="")
