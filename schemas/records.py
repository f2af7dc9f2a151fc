"""What is read, what a model sees, and what is written."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

Role = Literal["user", "assistant", "system", "tool"]
Status = Literal["rewritten", "unchanged", "abstained", "skipped", "failed"]
UtteranceType = Literal["anaphora", "ellipsis", "others"]


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    """One message of a dialogue. `reference`, `utterance_type` and `domain` are labels."""

    dialogue_id: str
    turn_index: int
    role: Role = "user"
    text: str
    timestamp: datetime | None = None
    reference: str | None = None
    utterance_type: str | None = None
    domain: str | None = None
    source_file: str | None = None
    source_line: int | None = None
    # Where in its record the text lies, as JSON: a list of keys and indices for each piece of it.
    source_place: str | None = field(default=None, compare=False)
    extra: str | None = None


@dataclass(frozen=True, slots=True)
class Example:
    """A turn's text and the utterances before it, oldest first: all that a model may see."""

    history: tuple[str, ...]
    text: str
    # For each utterance, whether the turn's own speaker said it; empty where that is not known.
    own: tuple[bool, ...] = ()


@dataclass(frozen=True, slots=True)
class Edit:
    """Replace `text[start:end]` with `insert`, which was copied from turn `source_turn`."""

    start: int
    end: int
    insert: str
    source_turn: int | None = None


@dataclass(frozen=True, slots=True)
class Term:
    """A word of the history that says what a turn is about. A word of the turn itself weighs 1."""

    term: str
    weight: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Rewrite(Turn):
    """A turn and what became of it. `rewrite` is `text` itself unless the status is `rewritten`."""

    rewrite: str
    status: Status
    reason: str | None = None
    candidate: str | None = None
    confidence: float | None = None
    need: float | None = None
    rewritten_by: str | None = None
    same_domain: bool | None = None
    history: tuple[str, ...] = ()
    edits: tuple[Edit, ...] = ()
    predicted_type: UtteranceType | None = None
    fault: str | None = None
    context: tuple[Term, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Rejected:
    """A record that could not be read. `raw` is backslash-escaped, so any bytes fit."""

    source_file: str
    source_line: int
    reason: str
    raw: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Repeat:
    """A turn that is not written, since it was read at another place first."""

    source_file: str | None
    source_line: int | None
    source_place: str | None
    role: Role | None  # None if it has no text
    first_file: str | None
    first_line: int | None
    first_place: str | None
    is_earlier: bool  # an earlier run read that place, perhaps in another file of the same name
