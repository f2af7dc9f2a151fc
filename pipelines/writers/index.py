"""Runs' rows by the place that they were read from. They wait on disk: parts have another order."""

import pickle
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from cgm_core.messages.content import Place
from pipelines.readers.records import Record, places_in
from pipelines.readers.split import Split
from pipelines.writers.places import Contents
from schemas import Edit, Rejected, Rewrite
from schemas.records import Repeat

# An entry is a row with its `result`, or a repeat with the place that it `repeats`.
_TABLES = """
create table entries (file, line, place, run, is_spoken, result, repeats);
create table placed (entry integer primary key);
create table rejected (file, line, primary key (file, line));
"""


class Result(NamedTuple):
    text: str
    status: str
    confidence: float | None
    rewrite: str
    edits: tuple[Edit, ...]

    @classmethod
    def of(cls, row: Rewrite) -> "Result":
        return cls(row.text, row.status, row.confidence, row.rewrite, row.edits)


class Found(NamedTuple):
    places: tuple[Place, ...]
    result: Result


class Run(NamedTuple):
    rows: Iterable[list[Rewrite]]  # a part at a time
    repeats: Iterable[Repeat] = ()


class Index:
    """`runs` are the oldest first."""

    def __init__(self, runs: Sequence[Run], rejected: Iterable[Rejected]) -> None:
        self.uncovered = 0  # user turns of the logs that none of the runs has
        # With no name, SQLite uses a temporary file, and deletes it.
        self._database = sqlite3.connect("")
        self._files: dict[str | None, int] = {}
        self._database.executescript(_TABLES)
        entries = (each for number, run in enumerate(runs) for each in self._entries(number, run))
        self._database.executemany("insert into entries values (?, ?, ?, ?, ?, ?, ?)", entries)
        places = ((self._file(each.source_file), each.source_line) for each in rejected)
        self._database.executemany("insert or ignore into rejected values (?, ?)", places)
        self._database.execute("create index by_place on entries (file, line, place)")

    def close(self) -> None:
        self._database.close()

    @property
    def unplaced(self) -> int:
        """How many of the turns that were to be rewritten no record has claimed."""
        query = "count(*) from entries where is_spoken and result not null and rowid not in placed"
        return int(self._select(query)[0][0])

    def is_rejected(self, path: str, line: int) -> bool:
        """An earlier run may have rejected this line of a log that was since rotated."""
        query, place = "1 from {} where file=? and line=? limit 1", (self._file(path), line)
        is_listed = self._select(query.format("rejected"), *place)
        return bool(is_listed) and not self._select(query.format("entries"), *place)

    def found_in(self, log: Split, line: int, record: Record) -> list[Found]:
        """The record's turns. Of several runs that read a place, the last one counts."""
        query = "rowid, place, run, is_spoken, result, repeats from entries where file=? and line=?"
        entries = self._select(f"{query} order by run desc, rowid", self._file(log.path), line)
        contents = Contents(record, log.product)
        found: dict[str | int, Found | None] = {}
        for entry, place, run, is_spoken, stored, repeats in entries:
            if not place and run < entries[0][2]:
                continue
            places = places_in(place)
            rows = [(entry, stored)] if stored else self._repeated(run, *pickle.loads(repeats))
            for row, result in ((row, pickle.loads(stored)) for row, stored in rows):
                if not place:
                    found.setdefault(row, Found(contents.next_place_of(result.text), result))
                elif contents.holds(places, result.text):
                    found.setdefault(place, Found(places, result))
                else:
                    continue
                self._claim(row)
            if repeats and place and place not in found and run == entries[0][2]:
                found[place] = None  # The run that has its row is not named.
                self.uncovered += is_spoken
        return list(filter(None, found.values()))

    def _repeated(
        self, run: int, file: int, line: int, place: str | None, is_earlier: bool
    ) -> list[tuple[int, bytes]]:
        """The rows that a repeat leads to, perhaps by way of other repeats."""
        query = "rowid, run, result, repeats from entries where file=? and line=? and place is ?"
        query += " and run<=? order by run desc, rowid"
        seen = set()
        while entries := self._select(query, file, line, place, run - is_earlier):
            entry, run, result, repeats = entries[0]
            if result or entry in seen:
                return [(row, each) for row, by, each, _ in entries if by == run and each]
            seen.add(entry)
            file, line, place, is_earlier = pickle.loads(repeats)
        return []

    def _entries(self, number: int, run: Run) -> Iterator[tuple[Any, ...]]:
        for row in (row for part in run.rows for row in part):
            place = self._file(row.source_file), row.source_line, row.source_place
            yield *place, number, row.status != "skipped", pickle.dumps(Result.of(row)), None
        for each in run.repeats:
            place = self._file(each.source_file), each.source_line, each.source_place
            first = self._file(each.first_file), each.first_line, each.first_place, each.is_earlier
            yield *place, number, each.role == "user", None, pickle.dumps(first)

    def _claim(self, entry: int) -> None:
        self._database.execute("insert or ignore into placed values (?)", (entry,))

    def _file(self, path: str | None) -> int:
        return self._files.setdefault(path, len(self._files))

    def _select(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(f"select {query}", values).fetchall()
