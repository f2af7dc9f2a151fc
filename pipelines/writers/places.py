"""What a record holds at a place."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from cgm_core.messages.content import Place, are_parts, pieces
from cgm_core.messages.speech import without_reasoning
from pipelines.readers.fields.markup import text_of_html
from pipelines.readers.fields.paths import decoded
from pipelines.readers.fields.values import as_text
from pipelines.readers.product import Product
from pipelines.readers.records import BadRecord, Record, parse_json


class Contents:
    """Of one record, which is not changed."""

    def __init__(self, record: Record, product: Product) -> None:
        self._record, self._product = record, product
        self._decoded = cache(decoded)
        self._free: dict[str, list[Place]] | None = None

    def holds(self, places: Sequence[Place], text: str) -> bool:
        """A log of the same name may have replaced the one that the text was read from."""
        try:
            values = list(map(self._at, places))
            return any(reading.strip() == text.strip() for reading in self.readings(values))
        except (LookupError, TypeError, ValueError, BadRecord):
            return False

    def readings(self, values: Sequence[Any]) -> Iterator[str]:
        """Each text that a reader may have made of the contents, the likeliest first."""
        yield (whole := "\n".join(filter(None, map(_joined, values))))
        yield (spoken := without_reasoning(whole))
        if plain_text := self._product.plain_text:
            yield from (plain_text(spoken, "user"), plain_text(spoken, "assistant"))
        if "<" in spoken:
            yield text_of_html(spoken)
        if whole.startswith(("[", '"')):
            with suppress(BadRecord):
                saved = parse_json(whole) if whole[0] == '"' else decoded(whole)
                if saved is not whole and (isinstance(saved, str) or are_parts(saved)):
                    yield from self.readings([saved])

    def next_place_of(self, text: str) -> tuple[Place, ...]:
        """For the corpora, which store no place. Copies in the same object are passed over."""
        if self._free is None:
            self._free = {}
            for place, string in strings(self._record):
                self._free.setdefault(string, []).append(place)
        if not (text and (places := self._free.get(text))):
            return ()
        first = places[0]
        places[:] = [p for p in places[1:] if p[:-1] != first[:-1] or isinstance(p[-1], int)]
        return (first,)

    def _at(self, place: Place) -> Any:
        value: Any = self._record
        for step in place:
            if isinstance(value, str) and isinstance(value := self._decoded(value), str):
                value = value[slice(*map(int, str(step).split(":")))]  # A transcript's turn.
            else:
                value = value[step]
        return value


def strings(value: Any, place: Place = ()) -> Iterator[tuple[Place, str]]:
    """Also those of JSON that a string holds."""
    if isinstance(value, str):
        yield place, value
        value = decoded(value)
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from strings(inner, (*place, step))


def _joined(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(text for _, text in pieces(content))
    return as_text(content, "text")
