"""Langfuse's observations and traces, as it exports them and as its API lists them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers.fields.located import Located, located
from pipelines.readers.fields.values import as_link
from pipelines.readers.product import Product, Span
from pipelines.readers.records import BadRecord, Record, parse_json
from schemas.names import plain, word


def _spans(record: Record, place: Place = (), session: str | None = None) -> Iterator[Span]:
    """A trace is a root span, and its observations may lie inside it."""
    row = {plain(key): value for key, value in record.items()}
    session = as_link(row.get("sessionid")) or session
    if keys := {plain(key): key for key in record if plain(key) in ("input", "output")}:
        said = {name: located(record[key], (*place, key)) for name, key in keys.items()}
        yield Span(
            as_link(row.get("traceid") or row.get("id")),
            as_link(row.get("id")),
            session,
            row.get("starttime") or row.get("timestamp"),
            not as_link(row.get("parentobservationid")),
            word(row.get("type")) == "generation",
            *_unquoted(said.get("input"), said.get("output")),
        )
    for key in ("data", "traces", "observations"):
        items = record.get(key)
        for index, item in enumerate(items if isinstance(items, list) else ()):
            if isinstance(item, dict):
                for span in _spans(item, (*place, key, index), session):
                    yield span._replace(is_root=False) if keys else span


def _unquoted(asked: Any, answered: Any) -> tuple[Any, Any]:
    """Some exports write each value as JSON, a plain string too."""
    if all(isinstance(each, Located) and each.startswith('"') for each in (asked, answered)):
        with suppress(BadRecord):
            asked, answered = (located(parse_json(each), each.place) for each in (asked, answered))
    return asked, answered


_MARKS = (
    "trace_id input type=GENERATION",
    "trace_id input parent_observation_id",
    *(f"session_id input output {key}" for key in ("bookmarked", "htmlPath", "observations")),
    "session_id input output project_id tags",
)
LANGFUSE = Product(
    "Langfuse",
    marks=tuple(
        " ".join(around + condition for condition in rule.split())
        for around in ("", "data.", "traces.", "observations.")
        for rule in _MARKS
    ),
    spans=_spans,
)
