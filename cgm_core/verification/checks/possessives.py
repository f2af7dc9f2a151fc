"""What the other speaker calls "your order", the turn's speaker calls "my order"."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from cgm_core.text.edits import apply_edits
from cgm_core.text.english import POSSESSIVE_ALONE, TURNED
from cgm_core.text.words import Word, plain_words, split_words
from cgm_core.verification.checks.change import Change
from schemas import Edit, Example


def unturned(change: Change) -> Iterator[str]:
    for edit in change.edits:
        for owner, owned in _unturned(change, edit):
            yield f"{owner.key} {owned.key}"


def turn_possessives(example: Example, edits: tuple[Edit, ...]) -> tuple[Edit, ...]:
    """The edits, with each "my" or "your" that was copied from the other speaker turned."""
    change = Change(example, apply_edits(example.text, edits))
    return tuple(replace(edit, insert=_turned(change, edit)) for edit in edits)


def _turned(change: Change, edit: Edit) -> str:
    insert = edit.insert
    for owner, _ in reversed(_unturned(change, edit)):
        opens_turn = insert[owner.start].isupper() and edit.start + owner.start == 0
        word = TURNED[owner.key].capitalize() if opens_turn else TURNED[owner.key]
        insert = insert[: owner.start] + word + insert[owner.end :]
    return insert


def _unturned(change: Change, edit: Edit) -> list[tuple[Word, Word]]:
    """Each possessive and its next word that only the other speaker said, and only that way."""
    pairs = [
        (owner, owned)
        for owner, owned in pairwise(split_words(edit.insert))
        # Two capitals make a title, as in "Curb Your Enthusiasm".
        if owner.key in TURNED
        and not (edit.insert[owner.start] + edit.insert[owned.start]).isupper()
    ]
    example = change.example
    if not pairs or not example.own or POSSESSIVE_ALONE.search(example.text, edit.start, edit.end):
        return []
    ours, theirs = set(pairwise(plain_words(example.text))), set[tuple[str, str]]()
    for said, own in zip(change.history, example.own, strict=True):
        (ours if own else theirs).update(pairwise(plain_words(said)))
    return [
        (owner, owned)
        for owner, owned in pairs
        if (owner.key, owned.key) in theirs - ours and (TURNED[owner.key], owned.key) not in theirs
    ]
