"""Putting a rewrite into a record: beside the content, or in its place."""

from collections.abc import Callable, Sequence
from typing import Any

from cgm_core.messages.content import Place, are_parts, pieces
from cgm_core.messages.speech import without_reasoning
from pipelines.exact_json import dumps, loads
from pipelines.readers.fields import markup
from pipelines.readers.fields.names import COLUMN_NAMES, keys_named
from pipelines.readers.fields.paths import decoded
from pipelines.readers.filetypes.delimited_rows import with_plain_ends
from pipelines.readers.product import Product
from pipelines.readers.records import BadRecord, Record, parse_json
from pipelines.writers.html_edits import edited_html
from pipelines.writers.items import free_name
from pipelines.writers.markup_edits import edited_markup
from schemas import Edit
from schemas.names import plain

_CONTENT = ("content", "text", "body")


class Placer:
    """Changes one record. JSON in a cell is opened on the way to a place, until `close`."""

    def __init__(
        self, record: Record, product: Product | None = None, is_row: bool = False
    ) -> None:
        self._record, self._product, self._is_row = record, product or Product(), is_row
        self._opened: list[tuple[Any, str | int, Callable[[Any], str]]] = []

    def put_beside(self, place: Place, rewrite: str) -> None:
        # Content that is an object has the message around it.
        is_wrapped = len(place) > 1 and plain(str(place[-2])) in _CONTENT
        holder = self._container(place[:-2] if is_wrapped else place[:-1])
        if isinstance(holder, list):
            holder.append(rewrite)
        else:
            # Flat names such as `messages.0.content` share one object.
            prefix, dot, _ = str(place[-1]).rpartition(".")
            holder[free_name(f"{prefix}{dot}rewrite", holder)] = rewrite

    def replace(
        self, places: Sequence[Place], text: str, edits: Sequence[Edit], rewrite: str
    ) -> None:
        """Copies of the text beside it, such as `plain_body` or `html_body`, change too."""
        holder = self._container(places[0][:-1])
        keys = keys_named(holder, COLUMN_NAMES["text"]) if isinstance(holder, dict) else []
        copies = [(*places[0][:-1], key) for key in keys if _is_copy(holder[key], text)]
        for each in [places, *([copy] for copy in copies if copy not in places)]:
            found = [piece for place in each for piece in self._pieces(place, text)]
            said = [string for _, string in found]
            edited = _edited(said, text, edits, rewrite, self._product)
            for (place, _), new in zip(found, edited, strict=True):
                self._container(place[:-1])[place[-1]] = new

    def close(self) -> None:
        for holder, key, spell in reversed(self._opened):
            holder[key] = spell(holder[key])

    def _pieces(self, place: Place, text: str) -> list[tuple[Place, str]]:
        value = self._container(place[:-1])[place[-1]]
        if isinstance(value, str) and value != text and are_parts(decoded(value)):
            value = decoded(value)
        return list(pieces(value, place)) or [(place, text)]

    def _container(self, place: Place) -> Any:
        value: Any = self._record
        for step in place:
            if isinstance(value[step], str):
                value[step], spell = _opened(value[step], self._is_row)
                self._opened.append((value, step, spell))
            value = value[step]
        return value


class _Transcript(dict[str, str]):
    """The turns of a transcript, each under its `start:end`."""

    def __init__(self, cell: str, is_row: bool) -> None:
        # A table's cells were read with plain line ends.
        self._text = with_plain_ends(cell) if is_row else cell
        self._line_end = "\r\n" if is_row and "\r\n" in cell else "\n"

    def __missing__(self, span: str) -> str:
        return self._text[slice(*map(int, span.split(":")))]

    def __str__(self) -> str:
        text = self._text
        for start, end in sorted((list(map(int, span.split(":"))) for span in self), reverse=True):
            text = text[:start] + self[f"{start}:{end}"] + text[end:]
        return text.replace("\n", self._line_end)


def _opened(cell: str, is_row: bool) -> tuple[Any, Callable[[Any], str]]:
    """What the cell spells, and how to spell it again."""
    if decoded(cell) is cell:
        return _Transcript(cell, is_row), str
    try:
        parse_json(cell)
    except BadRecord:
        return decoded(cell), repr
    return loads(cell), dumps


def _is_copy(value: Any, text: str) -> bool:
    return isinstance(value, str) and (
        value == text or (markup.is_document(value) and markup.text_of_html(value) == text)
    )


def _edited(
    said: list[str], text: str, edits: Sequence[Edit], rewrite: str, product: Product
) -> list[str]:
    """Each string of the content, once it has the edits that fall in it."""
    whole, emptied = "\n".join(said), [""] * (len(said) - 1)
    if product.escape or (product.plain_text and whole != text):
        return [edited_markup(whole, text, edits, rewrite, product), *emptied]
    if whole == text:
        edited, start = [], 0
        for string in said:
            end, new = start + len(string), string
            for edit in reversed(edits):
                if start <= edit.start <= edit.end <= end:
                    new = new[: edit.start - start] + edit.insert + new[edit.end - start :]
            edited.append(new)
            start = end + 1
        return edited if "\n".join(edited) == rewrite else [rewrite, *emptied]
    if with_plain_ends(whole).strip() == text.strip():
        return [rewrite, *emptied]
    if without_reasoning(whole) == text:
        return [whole.removesuffix(text) + rewrite, *emptied]
    if whole.startswith('"') and not markup.has_tags(whole):  # A string saved as JSON.
        return [dumps(rewrite), *emptied]
    return [edited_html(whole, text, edits, rewrite), *emptied]
