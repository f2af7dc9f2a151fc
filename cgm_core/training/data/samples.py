"""Labelled turns with their history, as training draws them."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from random import Random
from typing import TypeVar

from cgm_core.rewriting.history import History, is_spoken
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.focus import Focus
from schemas import Example, Turn
from schemas.settings import HistoryMode, Policy

Dialogue = Sequence[Turn]
Item = TypeVar("Item")


@dataclass(frozen=True)
class Sample:
    history: tuple[str, ...]
    raw_history: tuple[str, ...]
    text: str
    reference: str
    dialogue_id: str
    domain: str | None = None
    same_domain: bool = True
    policy: Policy = "full"
    own: tuple[bool, ...] = ()  # as in `Example`

    @property
    def example(self) -> Example:
        return Example(self.history, self.text)

    @cached_property
    def needs_rewrite(self) -> bool:
        return bool(find_edits(self.text, self.reference))


def samples_of(
    dialogues: Sequence[Dialogue], window: int, focus: bool = False, policy: Policy = "full"
) -> Iterator[Sample]:
    """One sample for each turn with a reference. Its history holds the references before it."""
    for dialogue in dialogues:
        yield from samples_in(dialogue, partial(History, window, focus=focus), "gold", policy)


def samples_in(
    dialogue: Dialogue,
    new_history: Callable[[HistoryMode], History],
    mode: HistoryMode,
    policy: Policy,
    is_withheld: Callable[[], bool] = lambda: False,
) -> Iterator[Sample]:
    """A resolved history takes each reference for the turn's rewrite, unless `is_withheld`."""
    history, raw, domain = new_history(mode), new_history("raw"), None
    for turn in filter(is_spoken, dialogue):
        if turn.reference and (pair := as_read(history.focus_on(turn.text), turn.reference)):
            text, reference = pair
            switched = bool(domain and turn.domain and turn.domain != domain)
            example = history.example(text, turn.role)
            yield Sample(
                history=example.history,
                raw_history=raw.example(text).history,
                text=text,
                reference=reference,
                dialogue_id=turn.dialogue_id,
                domain=turn.domain,
                # A turn that changes subject but points back still needs its history.
                same_domain=not switched or bool(find_edits(text, reference)),
                policy=policy,
                own=example.own,
            )
        history.add(turn, None if is_withheld() else turn.reference)
        raw.add(turn)
        domain = turn.domain or domain


def as_read(focus: Focus, reference: str) -> tuple[str, str] | None:
    """The text and reference within the focus; None where the edits are all outside it."""
    if not (focus.text and reference.strip()):
        return None
    if focus.text == focus.whole:
        return focus.text, reference
    edits = find_edits(focus.whole, reference)
    within = list(focus.narrow(edits))
    return (focus.text, apply_edits(focus.text, within)) if within or not edits else None


def drawn(items: Sequence[Item], passes: float, random: Random) -> list[Item]:
    """Every item for each whole pass, and a random share of them for the rest."""
    whole, rest = divmod(passes, 1)
    return [*items] * int(whole) + random.sample(items, round(rest * len(items)))


def split_dev(dialogues: Sequence[Dialogue], share: float) -> tuple[list[Dialogue], list[Dialogue]]:
    """Training and dev dialogues. The split goes by a hash of the id, so order plays no part."""
    ranked = sorted(dialogues, key=lambda d: hashlib.sha256(d[0].dialogue_id.encode()).digest())
    held = min(max(round(share * len(ranked)), 1), len(ranked) - 1) if share else 0
    return ranked[held:], ranked[:held]
