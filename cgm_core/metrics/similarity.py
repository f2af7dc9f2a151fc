"""Sums of the metrics that need an encoder. The encoders are in `bertscore` and `simcse`."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Protocol

from cgm_core.metrics.basics import ONE, Counts, Figure, as_count, percent


class Encoder(Protocol):
    metric: str
    signature: str

    def score(self, rewrites: Sequence[str], references: Sequence[str]) -> list[float]: ...


def count(encoder: Encoder, score: float) -> Counts:
    key = f"{encoder.metric} {encoder.signature}"
    return {f"encoded {key}": 1, f"similarity {key}": as_count(score)}


def figures(counts: Counts) -> Iterator[Figure]:
    """One figure a metric. Its signature names every encoder that went into it."""
    signatures = defaultdict(list)
    for key in sorted(counts):
        if key.startswith("encoded "):
            _, metric, signature = key.split(" ", 2)
            signatures[metric].append(signature)
    for metric, used in signatures.items():
        n = sum(counts[f"encoded {metric} {signature}"] for signature in used)
        total = sum(counts.get(f"similarity {metric} {signature}", 0) for signature in used)
        value = percent(total, n * ONE)
        # Further digits move with the make-up of an encoder's batches.
        yield Figure(metric, value and round(value, 2), n, " + ".join(used))
