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
create table turns (file, line, dialogue, text, time, context, result);
create table placed (turn integer primary key);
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
        self.uncovered = 0  # user turns of the logs that none of the runs has
        self._files: dict[str | None, int] = {}
        self._database.executescript(_TABLES)
        rows = (row for part in parts for turns in by_dialogue(part) for row in self._rows(turns))
        self._database.executemany("insert into turns values (?, ?, ?, ?, ?, ?, ?)", rows)
        places = ((self._file(each.source_file), each.source_line) for each in rejected)
        self._database.executemany("insert or ignore into rejected values (?, ?)", places)
        self._database.executescript(_INDICES)

    def close(self) -> None:
        self._database.close()

    @property
    def unplaced(self) -> int:
        """How many of the turns that were to be rewritten no record has claimed."""
        query = "count(*) from turns where context is not null and rowid not in placed"
        return int(self._select(query)[0][0])

    def is_rejected(self, path: str, line: int) -> bool:
        """An earlier run may have rejected this line of a log that was since rotated."""
        query, place = "1 from {} where file=? and line=? limit 1", (self._file(path), line)
        is_listed = self._select(query.format("rejected"), *place)
        return bool(is_listed) and not self._select(query.format("turns"), *place)

    def results(self, path: str, line: int, turns: Sequence[Turn]) -> list[Result | None]:
        """For each turn of one record, as it is read again."""
        place = self._file(path), line
        query = "rowid, dialogue, text, context, result from turns where file=? and line=?"
        # A tree's or a request's turns had another id until they were linked.
        ids = {turn.dialogue_id for turn in turns}
        stored = defaultdict(list)
        for row, dialogue, text, *rest in self._select(query + " order by rowid", *place):
            stored[dialogue if dialogue in ids else None, text].append((row, *rest))
        found: list[bytes | None] = [None] * len(turns)
        contexts = list(_contexts(turns))
        claimed = set()
        # From the end, since a request's own turns are its last.
        order = sorted(range(len(turns)), key=lambda at: abs(turns[at].turn_index))
        for at in reversed(order):
            text = _digest(turns[at].text)
            if same := stored[turns[at].dialogue_id, text] or stored[None, text]:
                if same[-1][0] not in claimed:  # The paths of a tree each have a copy.
                    claimed |= {row for row, _, _ in same}
                # An earlier log of this name may have had the same words on this line.
                own = (i for i in reversed(range(len(same))) if same[i][1] == contexts[at])
                found[at] = same.pop(next(own, -1))[2]
        for at, turn in enumerate(turns):
            # A row of one turn does not show what was said before it.
            context = contexts[at] if len(turns) > 1 else None
            if not found[at] and (repeated := self._repeated(turn, context, place)):
                claimed.add(repeated[0])
                found[at] = repeated[1]
        self._database.executemany("insert or ignore into placed values (?)", zip(claimed))
        lacking = (turn for turn, result in zip(turns, found, strict=True) if not result)
        self.uncovered += sum(turn.role == "user" and bool(turn.text.strip()) for turn in lacking)
        return [Result(*pickle.loads(result)) if result else None for result in found]

    def _repeated(
        self, turn: Turn, context: bytes | None, place: tuple[int, int]
    ) -> tuple[int, bytes] | None:
        """A turn that the run has from an earlier request, or from an export that overlaps."""
        query = "rowid, result from turns where context is not null and dialogue=? and text=? "
        query += "and not (file=? and line=?)"
        values = [turn.dialogue_id, _digest(turn.text), *place]
        if context is None and type(turn) is Turn:
            # People repeat themselves, so only its time shows that a row is the same turn.
            query, values = f"{query} and time=?", [*values, _time(turn)]
        found = self._select("rowid, result from turns where context=? limit 1", context)
        found = found or self._select(f"{query} limit 2", *values)
        return found[0] if len(found) == 1 and turn.text else None

    def _rows(self, turns: list[Rewrite]) -> Iterator[tuple[Any, ...]]:
        for turn, context in zip(turns, _contexts(turns), strict=True):
            is_rewritten = turn.status == "rewritten"
            change = (turn.rewrite, turn.edits) if is_rewritten else (None, ())
            yield (
                self._file(turn.source_file),
                turn.source_line,
                turn.dialogue_id,
                _digest(turn.text),
                _time(turn),
                None if turn.status == "skipped" else context,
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


def _time(turn: Turn) -> float | None:
    return turn.timestamp.timestamp() if turn.timestamp else None


def _digest(text: str, before: bytes = b"") -> bytes:
    return blake2b(before + text.encode(), digest_size=12).digest()
