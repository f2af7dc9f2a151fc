"""What became of the turns. These need no labels."""

from collections.abc import Iterator
from typing import get_args

from cgm_core.metrics.basics import Counts, Figure, RunPrediction, as_count, mean, share
from schemas.records import Status, UtteranceType

STATUSES: tuple[str, ...] = get_args(Status)
TYPES: tuple[str, ...] = get_args(UtteranceType)


def count(prediction: RunPrediction) -> Counts:
    turn = prediction.turn
    counts = {"turns": 1, f"status.{turn.status}": 1}
    if turn.predicted_type:
        counts |= {"typed": 1, f"type.{turn.predicted_type}": 1}
    if turn.status == "rewritten" and turn.confidence is not None:
        counts |= {"confidence.turns": 1, "confidence": as_count(turn.confidence)}
    if turn.same_domain is False:
        counts["switches"] = 1
    if turn.reason == "role":
        counts["other_roles"] = 1
    if turn.status != "rewritten" and turn.reason != "llm_complete" and turn.need is not None:
        counts |= {"kept.need.turns": 1, "kept.need": as_count(turn.need)}
    return counts


def figures(counts: Counts) -> Iterator[Figure]:
    for status in STATUSES:
        yield share(f"status_{status}", counts, f"status.{status}", "turns")
    for kind in TYPES:
        yield share(f"predicted_{kind}", counts, f"type.{kind}", "typed")
    yield mean("mean_confidence", counts, "confidence", "confidence.turns")
