"""A table's columns are known only after its last record, so its rows wait on disk."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any

from pipelines.readers.records import Header
from pipelines.writers.items import Item, named


@dataclass
class Sheet:
    """Records of several files, or under several headers, share the columns of one name."""

    file: IO[bytes]
    header: Header | None = None  # the first
    own: dict[str, str] = field(default_factory=dict)  # each column's heading, by its name
    added: dict[str, None] = field(default_factory=dict)
    widened: set[str] = field(default_factory=set)
    length: int = 0

    @property
    def names(self) -> list[str]:
        return [*self.own, *named(self.added, self.own).values()]

    @property
    def headings(self) -> list[str]:
        return [self.own.get(name, name) for name in self.names]

    def add(self, item: Item) -> None:
        self.header = self.header or item.header
        written = zip(item.header.names, item.header.cells, strict=True) if item.header else ()
        for name, heading in (*written, *zip(item.record, item.record, strict=True)):
            self.own.setdefault(name, heading)
        added = item.added | ({"raw": item.unread} if item.unread else {})
        self.added |= dict.fromkeys(added)
        self.widened |= item.widened
        self.length += 1
        pickle.dump((item.record, added), self.file)

    def rows(self) -> Iterator[list[Any]]:
        self.file.seek(0)
        for _ in range(self.length):
            record, added = pickle.load(self.file)
            yield [*map(record.get, self.own), *map(added.get, self.added)]


@contextmanager
def spooled(items: Iterable[Item]) -> Iterator[Sheet]:
    with tempfile.TemporaryFile() as file:
        sheet = Sheet(file)
        for item in items:
            sheet.add(item)
        yield sheet
