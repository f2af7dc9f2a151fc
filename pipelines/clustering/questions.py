"""A dialogue's user turns, and the vectors by which they are clustered."""

from collections.abc import Callable, Sequence
from datetime import UTC, date
from typing import NamedTuple

import numpy as np

from cgm_core.privacy import secrets_in
from cgm_core.queries import heaviest_terms
from cgm_core.rewriting.history import is_spoken
from cgm_core.text.focus import spoken
from schemas import Rewrite, Term

# The share of a turn's vector that passes to the next turn of its domain, and to the one before.
CARRY = 0.7
# The encoder reads no more, and the sample's size must not depend on pasted files.
MOST_CHARACTERS = 1000

Encode = Callable[[Sequence[str]], np.ndarray]


class Question(NamedTuple):
    """A user's turn, with no secret in it."""

    dialogue_id: str
    turn_index: int
    day: date | None
    text: str
    rewrite: str
    context: tuple[Term, ...]
    goes_on: bool  # in the domain of the question before it


def questions_of(dialogue: Sequence[Rewrite]) -> list[Question]:
    said = [turn for turn in dialogue if is_spoken(turn)]
    secrets = sorted(secrets_in([turn.text for turn in said]), key=len, reverse=True)

    def shown(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, "[SECRET]")
        return spoken(text)[:MOST_CHARACTERS]

    return [
        Question(
            turn.dialogue_id,
            turn.turn_index,
            turn.timestamp.astimezone(UTC).date() if turn.timestamp else None,
            shown(turn.text),
            shown(turn.rewrite),
            turn.context,
            goes_on=number > 0 and turn.same_domain is not False,
        )
        for number, turn in enumerate(turn for turn in said if turn.role == "user")
    ]


def own_vectors(questions: Sequence[Question], encode: Encode) -> np.ndarray:
    """Of each turn's own words. Without `context`, as in an older run, the rewrite tells more."""
    return encode([each.text if each.context else each.rewrite for each in questions])


def vectors(questions: Sequence[Question], encode: Encode) -> np.ndarray:
    """Each turn with its context and its neighbours. `questions` holds whole dialogues, in order.

    Later turns count too: a greeting has the topic of what it leads to.
    """
    contexts = [heaviest_terms(each.context) if each.goes_on else "" for each in questions]
    alone = own_vectors(questions, encode) + encode(contexts)
    forward, backward = alone.copy(), alone.copy()
    links = [at for at, question in enumerate(questions) if question.goes_on]
    for at in links:
        forward[at] += CARRY * forward[at - 1]
    for at in reversed(links):
        backward[at - 1] += CARRY * backward[at]
    return unit(forward + backward - alone)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-9)
