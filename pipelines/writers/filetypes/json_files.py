"""JSON Lines and JSON. A record in which nothing changed is copied as it was written."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

from pipelines.readers.records import BareList
from pipelines.writers.items import ADDED, Item, Style, dumps, free_name, named

_LOOKED_AHEAD = 200


def write_lines(items: Iterable[Item], style: Style, file: IO[bytes]) -> None:
    for text in _texts(items):
        file.write(f"{text}\n".encode())


def write_document(items: Iterable[Item], style: Style, file: IO[bytes]) -> None:
    texts = _texts(items)
    first = list(islice(texts, 2))
    if style.is_one_object and len(first) == 1:
        file.write(f"{first[0]}\n".encode())
        return
    file.write(b"[")
    for number, text in enumerate(chain(first, texts)):
        file.write(f"{',' if number else ''}\n{text}".encode())
    file.write(b"\n]\n")


def _texts(items: Iterable[Item]) -> Iterator[str]:
    readable = (item for item in items if item.is_readable)
    # So that a name which only some records have is avoided in all of them.
    first = list(islice(readable, 1))
    first += islice(readable, _LOOKED_AHEAD if first and first[0].added else 0)
    names = named(ADDED, {key for item in first for key in item.record})
    for item in chain(first, readable):
        record = item.record
        if item.raw and not item.added and "\n" not in item.raw:
            yield item.raw.removesuffix(",")
        elif isinstance(record, BareList):
            yield dumps(record["messages"])
        else:
            yield dumps(record | {free_name(names[n], record): v for n, v in item.added.items()})
