"""Labelled turns with their history, as training draws them."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cgm_core.rewriting.history import History, is_spoken
from cgm_core.text.edits import find_edits
from schemas import Example, Turn

Dialogue = Sequence[Turn]


@dataclass(frozen=True)
class Sample:
    history: tuple[str, ...]
    raw_history: tuple[str, ...]
    text: str
    reference: str
    dialogue_id: str
    domain: str | None = None
    same_domain: bool = True

    @property
    def example(self) -> Example:
        return Example(self.history, self.text)

    @property
    def needs_rewrite(self) -> bool:
        return bool(find_edits(self.text, self.reference))


def samples_of(dialogues: Sequence[Dialogue], window: int) -> Iterator[Sample]:
    """One sample for each turn with a reference. Its history holds the references before it."""
    for dialogue in dialogues:
        gold, raw = History(window, "gold"), History(window, "raw")
        domain = None
        for turn in filter(is_spoken, dialogue):
            if turn.reference and turn.reference.strip():
                switched = bool(domain and turn.domain and turn.domain != domain)
                yield Sample(
                    history=gold.example(turn.text).history,
                    raw_history=raw.example(turn.text).history,
                    text=turn.text,
                    reference=turn.reference,
                    dialogue_id=turn.dialogue_id,
                    domain=turn.domain,
                    # A turn that changes subject but points back still needs its history.
                    same_domain=not switched or bool(find_edits(turn.text, turn.reference)),
                )
            gold.add(turn)
            raw.add(turn)
            domain = turn.domain or domain


def split_dev(dialogues: Sequence[Dialogue], share: float) -> tuple[list[Dialogue], list[Dialogue]]:
    """Training and dev dialogues. The split goes by a hash of the id, so order plays no part."""
    ranked = sorted(dialogues, key=lambda d: hashlib.sha256(d[0].dialogue_id.encode()).digest())
    held = min(max(round(share * len(ranked)), 1), len(ranked) - 1) if share else 0
    return ranked[held:], ranked[:held]
