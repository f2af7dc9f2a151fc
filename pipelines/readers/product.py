"""What an entry in the table of products holds. With no product, a log is read plainly."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cgm_core.messages.content import Place
from pipelines.readers.records import Record
from pipelines.readers.settings import FieldName, TextFormat
from schemas.records import Role


class Span(NamedTuple):
    """One step of a trace. Each string in `input` and `output` knows its place in the record."""

    trace_id: str | None
    span_id: str | None
    session_id: str | None
    start: Any
    is_root: bool
    is_model_call: bool
    input: Any
    output: Any


@dataclass(frozen=True)
class Product:
    """A *rule* is conditions that must all hold, between spaces; see `rules.meets`."""

    title: str = ""
    # How it is recognised: a record or a message meets one of these rules.
    marks: tuple[str, ...] = ()

    # Where its fields are. The user's own flags win over `shape`, `columns` and `roles`.
    shape: str | None = None
    columns: Mapping[FieldName, str] = field(default_factory=dict)  # paths, the likeliest first
    roles: Mapping[str, Role] = field(default_factory=dict)
    first_message: tuple[str, ...] = ()  # keys of a message or a question beside the list
    question: tuple[str, ...] = ()  # paths of a plain string that stands for a request's messages
    lone_id: str | None = None  # names the dialogue of a row that has no dialogue id
    has_prompt: bool = False  # a system prompt beside `messages` is a turn
    created: Callable[[Record], Any] | None = None  # of a message; then the newest branch is live
    other_content: Callable[[Record], Iterable[tuple[Place, Any]]] | None = None  # if no text
    spans: Callable[[Record], Iterable[Span]] | None = None

    # What is not speech: messages that meet a rule, or that `role` gives to `system` or `tool`.
    not_speech: tuple[str, ...] = ()
    role: Callable[[Record], Role | None] | None = None
    skips: Callable[[Record], bool] | None = None  # a record that holds no turn at all

    # Its markup.
    text_format: TextFormat | None = None
    plain_text: Callable[[str, Role | None], str] | None = None
    escape: Callable[[str], str] | None = None  # of words that an export puts into its markup
