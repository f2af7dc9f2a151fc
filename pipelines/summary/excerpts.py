"""The users' text that a report shows. Items are chosen by hash, so parts play no role."""

import heapq
from collections.abc import Iterable, Sequence
from typing import Any

from cgm_core.text.words import plain_words
from pipelines.report.explaining import difference_from_reference, explain, judge
from pipelines.report.marking import mark_changes, mark_dialogue, shorten
from pipelines.summary.groups import label, shown_type
from pipelines.summary.merging import rank, sample
from schemas import Rejected, Rewrite

PHRASES_SAMPLED = 2000
_REJECTED_SHOWN = 10
_TURNS_SHOWN = 30
_TURNS_OF_LEAD_IN = 8


def sample_dialogues(dialogues: Iterable[list[Rewrite]], size: int) -> dict[str, Any]:
    """Dialogues in which something happened, or should have, come first."""
    ranked = (
        (f"{int(not any(map(_is_notable, turns)))}{rank(turns[0].dialogue_id)}", turns)
        for turns in dialogues
    )
    chosen = heapq.nsmallest(size, ranked, key=lambda pair: pair[0])
    return sample(size, ([place, _dialogue(turns)] for place, turns in chosen))


def sample_phrases(rewrites: Iterable[Rewrite]) -> dict[str, Any]:
    """A uniform sample of the edits. A list of the commonest could not be merged exactly."""
    items = (
        [rank(turn.dialogue_id, turn.turn_index, edit.start, edit.insert), _phrase(edit.insert)]
        for turn in rewrites
        if turn.status == "rewritten"
        for edit in turn.edits
    )
    return sample(PHRASES_SAMPLED, items)


def sample_rejected(rejected: Iterable[Rejected]) -> dict[str, Any]:
    rows = ([r.source_file, r.source_line, label(r.reason), shorten(r.raw)] for r in rejected)
    return sample(_REJECTED_SHOWN, ([rank(*row), row] for row in rows))


def _is_notable(turn: Rewrite) -> bool:
    if turn.status in ("rewritten", "abstained", "failed") or turn.reason == "unresolved":
        return True
    return bool(turn.reference and turn.reference != turn.text)


def _phrase(insert: str) -> str:
    return (
        label(" ".join(insert.casefold().split()).strip(".,;:!? ")) if plain_words(insert) else ""
    )


def _dialogue(turns: Sequence[Rewrite]) -> dict[str, Any]:
    first_notable = next((i for i, turn in enumerate(turns) if _is_notable(turn)), 0)
    start = max(0, min(first_notable - _TURNS_OF_LEAD_IN, len(turns) - _TURNS_SHOWN))
    shown = turns[start : start + _TURNS_SHOWN]
    return {
        "id": label(turns[0].dialogue_id),
        "domains": list(dict.fromkeys(label(turn.domain) for turn in shown if turn.domain)),
        "turns_before": start,
        "turns_after": len(turns) - start - len(shown),
        "turns": list(map(_turn, shown, mark_dialogue(shown))),
    }


def _turn(turn: Rewrite, pieces: list[Any]) -> dict[str, Any]:
    shown = {
        "role": turn.role,
        "status": turn.status,
        "why": None if turn.reason == "role" else explain(turn),
        "type": shown_type(turn),
        "need": turn.need,
        # For a turn left as it was, `need` says more, and two numbers would seem to disagree.
        "confidence": None if turn.status == "unchanged" else turn.confidence,
        "switch": turn.same_domain is False,
        "pieces": pieces,
    }
    if turn.candidate is not None:
        shown["candidate"] = mark_changes(turn.text, turn.candidate)
    if verdict := judge(turn):
        shown |= {"verdict": verdict.kind, "verdict_title": verdict.title}
        shown["reference"] = difference_from_reference(turn)
    return {key: value for key, value in shown.items() if value is not None}
