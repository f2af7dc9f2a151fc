"""JSON Lines and JSON. A record in which nothing changed is copied, on one line."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO

from pipelines.exact_json import dumps
from pipelines.readers.records import BareList
from pipelines.writers.items import ADDED, Item, Style, free_name, named

_LOOKED_AHEAD = 200
# A string in JSON cannot hold a line end, so these lie between values.
_LINE_ENDS = re.compile(r"[\r\n][ \t\r\n]*")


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
    valid = (item for item in items if item.is_readable or item.raw)
    # So that a name which only some records have is avoided in all of them.
    first = list(islice(valid, 1))
    first += islice(valid, _LOOKED_AHEAD if first and first[0].added else 0)
    names = named(ADDED, {key for item in first for key in item.record})
    for item in chain(first, valid):
        record = item.record
        if item.raw and not (item.added and item.is_readable):
            yield _LINE_ENDS.sub("", item.raw.removesuffix(","))
        elif isinstance(record, BareList):
            yield dumps(record["messages"])
        else:
            record.update({free_name(names[n], record): v for n, v in item.added.items()})
            yield dumps(record)
