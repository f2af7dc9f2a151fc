"""Several systems on the turns that they share. The first is the baseline."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from cgm_core import metrics
from cgm_core.metrics import Counts, Figure, Prediction, similarity
from cgm_core.metrics.basics import tokenize
from cgm_core.metrics.bootstrap import Difference, paired_bootstrap
from pipelines.evaluation.systems import System
from pipelines.summary import SummarySettings
from pipelines.summary.encoder_scores import encoder_counts
from pipelines.summary.merging import add
from schemas import Rewrite
from schemas.errors import InputError

# The dialogue, the index, the text, and how many turns before it had all three the same.
_Key = tuple[str, int, str, int]


class Pairing(NamedTuple):
    """`turns` has each system's version of the shared turns, in one order."""

    turns: dict[str, list[Rewrite]]
    left_out: int


@dataclass(frozen=True)
class Comparison:
    names: list[str]
    shared: int
    labelled: int
    left_out: int
    differences: dict[str, list[Difference]]  # by system, less the baseline
    disagreements: list[tuple[Rewrite, ...]]  # one turn, as each system has it


def pair_turns(systems: Sequence[System]) -> Pairing:
    keyed = {system.name: _by_key(system.parts()) for system in systems}
    keys = [set(turns) for turns in keyed.values()]
    shared = sorted(set.intersection(*keys))
    if not shared:
        raise InputError(
            "the inputs share no turn: one has the same dialogue_id, turn_index and text"
        )

    paired: dict[str, list[Rewrite]] = {name: [] for name in keyed}
    for key in shared:
        reference = _reference([turns[key] for turns in keyed.values()])
        for name, turns in keyed.items():
            paired[name].append(replace(turns[key], reference=reference))
    return Pairing(paired, left_out=len(set.union(*keys)) - len(shared))


def compare(pairing: Pairing, settings: SummarySettings, resamples: int) -> Comparison:
    baseline, *others = pairing.turns
    counts = {name: _dialogue_counts(turns, settings) for name, turns in pairing.turns.items()}
    return Comparison(
        names=list(pairing.turns),
        shared=len(pairing.turns[baseline]),
        labelled=sum(bool(turn.reference) for turn in pairing.turns[baseline]),
        left_out=pairing.left_out,
        differences={
            name: paired_bootstrap(counts[name], counts[baseline], _figures, resamples)
            for name in others
            if counts[name]
        },
        disagreements=[
            versions
            for versions in zip(*pairing.turns.values(), strict=True)
            if _disagree({turn.rewrite for turn in versions})
        ],
    )


def _by_key(parts: Iterable[list[Rewrite]]) -> Mapping[_Key, Rewrite]:
    turns = {}
    for part in parts:
        seen = Counter[tuple[str, int, str]]()
        for turn in part:
            place = turn.dialogue_id, turn.turn_index, turn.text
            turns[*place, seen[place]] = replace(turn, extra=None)
            seen[place] += 1
    return turns


def _reference(versions: list[Rewrite]) -> str | None:
    """An input without a reference borrows another's."""
    references = [turn.reference for turn in versions if turn.reference]
    if _disagree(set(references)):
        turn = versions[0]
        raise InputError(
            f"the inputs have different references for turn {turn.turn_index} of dialogue "
            f"{turn.dialogue_id}, so their scores cannot be compared"
        )
    return references[0] if references else None


def _disagree(texts: set[str]) -> bool:
    return len(texts) > 1 and len({tuple(tokenize(text)) for text in texts}) > 1


def _dialogue_counts(turns: list[Rewrite], settings: SummarySettings) -> list[Counts]:
    """The counts of each dialogue that has a reference."""
    counts: dict[str, Counts] = defaultdict(dict)
    for turn in turns:
        if turn.reference:
            prediction = Prediction(turn.text, turn.rewrite, turn.reference)
            add(counts[turn.dialogue_id], metrics.count(prediction))
    for turn, by_system in encoder_counts(turns, settings):
        add(counts[turn.dialogue_id], by_system["model"])
    return list(counts.values())


def _figures(counts: Counts) -> Iterator[Figure]:
    yield from metrics.figures(counts)
    yield from similarity.figures(counts)
