"""From the heads' scores to each turn's proposed rewrite. Shapes are named in `heads`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor

from cgm_core.candidates import Candidate
from cgm_core.generators.editor.heads import Heads, Scene, span_at
from cgm_core.generators.editor.reading import Reading, root
from cgm_core.generators.editor.splices import Splice, spliced

MOST_SPLICES = 3
SPANS_COMPARED = 12


class _Choice(NamedTuple):
    span: int  # its `span_index`
    chance: float


def propose(
    heads: Heads, scene: Scene, readings: Sequence[Reading], phrases: Sequence[str]
) -> list[Candidate]:
    """The likeliest place always gets a splice: in a long turn, no place is likelier than not."""
    scores, places = scene.place_scores.topk(min(MOST_SPLICES, scene.place_scores.shape[1]))
    taken = scores > 0
    taken[:, 0] = True
    rows, ranks = taken.nonzero().T
    places, owners = places[rows, ranks], [readings[row] for row in rows.tolist()]

    removal, removed = heads.removals(scene, rows, places).softmax(-1).max(-1)
    states = [heads.opened(scene, rows, places, removed)]
    spans: list[list[_Choice]] = []
    for slot in range(2):
        chances = heads.spans(scene, rows, states[-1]).softmax(-1)
        if not slot:
            chances[:, 0] *= ranks > 0  # the first splice must name something
        spans.append(_best_spans(chances, owners, spans[0] if slot else None))
        chosen = rows.new_tensor([choice.span for choice in spans[-1]])
        states.append(heads.after(scene, rows, states[-1], chosen))
    wording, words = heads.phrases(*states[1:]).softmax(-1).max(-1)

    splices: list[list[Splice]] = [[] for _ in readings]
    odds: list[tuple[float, ...]] = []
    place_chances = scene.place_scores.softmax(-1)[rows, places]
    columns = rows, places, removed, words, place_chances, removal, wording
    for first, second, row, place, count, said, *its_odds, wordings in zip(
        *spans, *(column.tolist() for column in columns), strict=True
    ):
        before, between, after = (phrases[index] for index in said)
        copied = tuple(span_at(choice.span) for choice in (first, second) if choice.span)
        around = (before, between * (len(copied) > 1), after * bool(copied))
        if not splices[row]:
            odds.append((*its_odds, first.chance, second.chance, math.prod(wordings)))
        elif _roots(readings[row], *copied) & _roots(readings[row], *splices[row][0].spans):
            continue  # the subject is named once
        splices[row].append(Splice(place, count, copied, around))

    return [
        Candidate(spliced(reading, made), chances)
        for reading, made, chances in zip(readings, splices, odds, strict=True)
    ]


def relevance_by_root(scene: Scene, readings: Sequence[Reading]) -> list[dict[str, float]]:
    return list(map(_by_root, readings, scene.relevance.sigmoid().tolist()))


def _best_spans(
    chances: Tensor, readings: Sequence[Reading], firsts: Sequence[_Choice] | None
) -> list[_Choice]:
    """The span that most agrees with the other likely ones.

    A name's chance is split among its mentions and its longer and shorter forms, so the likeliest
    single span is often of some other thing that was said once.
    """
    top = chances.topk(min(SPANS_COMPARED, chances.shape[1]))
    best = []
    for row, (odds, indices) in enumerate(zip(*(t.tolist() for t in top), strict=True)):
        if firsts and not firsts[row].span:
            best.append(_Choice(0, 1.0))
            continue
        reading = readings[row]
        named = _roots(reading, span_at(firsts[row].span)) if firsts else set()
        options = [
            (index, chance, _roots(reading, span_at(index)) if index else set())
            for index, chance in zip(indices, odds, strict=True)
            if chance > 0
        ]
        choices = [
            _Choice(index, sum(chance * _overlap(roots, others) for _, chance, others in options))
            for index, _, roots in options
            if not roots & named
        ]
        best.append(max(choices, key=lambda choice: choice.chance, default=_Choice(0, 0.0)))
    return best


def _overlap(first: set[str], second: set[str]) -> float:
    if first == second:
        return 1.0
    return 2 * len(first & second) / (len(first) + len(second))


def _roots(reading: Reading, *spans: tuple[int, int]) -> set[str]:
    words = (entry for first, last in spans for entry in reading.history[first : last + 1])
    return {root(word.key) for _, word, is_new in words if is_new}


def _by_root(reading: Reading, chances: list[float]) -> dict[str, float]:
    relevance: dict[str, float] = {}
    for (_, word, is_new), chance in zip(reading.history, chances, strict=False):
        if is_new:
            relevance[root(word.key)] = max(chance, relevance.get(root(word.key), 0.0))
    return relevance
