"""A run's rows by where they were read. They are kept on disk, since parts are in another order."""

import pickle
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

from pipelines.run.parts import by_dialogue
from schemas import Edit, Rejected, Rewrite, Turn

_TABLES = """
create table turns (file, line, dialogue, text, context, is_rewritten, result);
create table rejected (file, line, primary key (file, line));
"""
_INDICES = """
create index by_place on turns (file, line);
create index by_context on turns (context) where context is not null;
create index by_text on turns (dialogue, text) where context is not null;
"""


class Result(NamedTuple):
    status: str
    confidence: float | None
    rewrite: str | None  # None where it is the text
    edits: tuple[Edit, ...]


class Index:
    def __init__(self, parts: Iterable[list[Rewrite]], rejected: Iterable[Rejected]) -> None:
        # With no name, SQLite uses a temporary file, and deletes it.
        self._database = sqlite3.connect("")
        self._files: dict[str | None, int] = {}
        self.unplaced = 0  # rewrites that no record has claimed yet
        self._database.executescript(_TABLES)
        rows = (row for part in parts for turns in by_dialogue(part) for row in self._rows(turns))
        self._database.executemany("insert into turns values (?, ?, ?, ?, ?, ?, ?)", rows)
        places = ((self._file(each.source_file), each.source_line) for each in rejected)
        self._database.executemany("insert or ignore into rejected values (?, ?)", places)
        self._database.executescript(_INDICES)

    def close(self) -> None:
        self._database.close()

    def is_rejected(self, path: str, line: int) -> bool:
        """An earlier run may have rejected this line of a log that was since rotated."""
        query, place = "1 from {} where file=? and line=? limit 1", (self._file(path), line)
        is_listed = self._select(query.format("rejected"), *place)
        return bool(is_listed) and not self._select(query.format("turns"), *place)

    def results(self, path: str, line: int, turns: Sequence[Turn]) -> list[Result | None]:
        """For each turn of one record, as it is read again."""
        query = "dialogue, text, is_rewritten, result from turns where file=? and line=?"
        rows = self._select(query + " order by rowid", self._file(path), line)
        # A tree's or a request's turns had another id until they were linked.
        ids = {turn.dialogue_id for turn in turns}
        stored = defaultdict(list)
        for dialogue, text, _, result in rows:
            stored[dialogue if dialogue in ids else None, text].append(result)
        found: list[bytes | None] = [None] * len(turns)
        claimed = set()
        # From the end, since a request's own turns are its last.
        order = sorted(range(len(turns)), key=lambda at: abs(turns[at].turn_index))
        for position in reversed(order):
            text = _digest(turns[position].text)
            if same := stored[turns[position].dialogue_id, text] or stored[None, text]:
                found[position] = same.pop()
                claimed.add(text)
        self.unplaced -= sum(row[2] for row in rows if row[1] in claimed)
        if None in found:
            for position, context in enumerate(_contexts(turns)):
                # A row of one turn does not show what was said before it.
                known = context if len(turns) > 1 else None
                found[position] = found[position] or self._repeated(turns[position], known)
        return [Result(*pickle.loads(result)) if result else None for result in found]

    def _repeated(self, turn: Turn, context: bytes | None) -> bytes | None:
        """A turn that the run has from an earlier request, or from an export that overlaps."""
        found = self._select("result from turns where context=? limit 1", context) or self._select(
            "result from turns where context is not null and dialogue=? and text=? limit 2",
            turn.dialogue_id,
            _digest(turn.text),
        )
        return found[0][0] if len(found) == 1 and turn.text else None

    def _rows(self, turns: list[Rewrite]) -> Iterator[tuple[Any, ...]]:
        for turn, context in zip(turns, _contexts(turns), strict=True):
            is_rewritten = turn.status == "rewritten"
            self.unplaced += is_rewritten
            change = (turn.rewrite, turn.edits) if is_rewritten else (None, ())
            yield (
                self._file(turn.source_file),
                turn.source_line,
                turn.dialogue_id,
                _digest(turn.text),
                None if turn.status == "skipped" else context,
                is_rewritten,
                pickle.dumps((turn.status, turn.confidence, *change)),
            )

    def _file(self, path: str | None) -> int:
        return self._files.setdefault(path, len(self._files))

    def _select(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(f"select {query}", values).fetchall()


def _contexts(turns: Sequence[Turn]) -> Iterator[bytes]:
    """For each turn, a hash of its text and of all that was said before it."""
    before = b""
    for turn in turns:
        context = _digest(f"{turn.role}:{turn.text.strip()}", before)
        if turn.role in ("user", "assistant") and turn.text.strip():
            before = context
        yield context


def _digest(text: str, before: bytes = b"") -> bytes:
    return blake2b(before + text.encode(), digest_size=12).digest()
