"""Output formats 1 and 2 stored no places, so each record is read again and matched by its text."""

import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b

from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.reading import turns_of
from pipelines.readers.records import BadRecord, Record, places_in
from pipelines.readers.split import Split
from pipelines.run.parts import by_dialogue
from pipelines.writers.index import Found, Index, Result, Run
from pipelines.writers.places import Contents, strings
from schemas import Rejected, Rewrite, Turn

_TEXTS = "create table texts (entry integer primary key, dialogue, text, time, context)"
_INDICES = """
create index by_context on texts (context) where context is not null;
create index by_text on texts (dialogue, text) where context is not null;
"""
_BOTH = "texts join entries on entry = entries.rowid"


class TextIndex(Index):
    def __init__(self, parts: Iterable[list[Rewrite]], rejected: Iterable[Rejected]) -> None:
        self._reading: tuple[Split, TurnMaker] | None = None
        super().__init__([Run(self._with_texts_noted(parts))], rejected)
        self._database.executescript(_INDICES)

    def found_in(self, log: Split, line: int, record: Record) -> list[Found]:
        if not self._reading or self._reading[0] is not log:
            self._reading = log, TurnMaker(log)
        try:
            turns = turns_of(record, line, log.shape, self._reading[1])
        except BadRecord:
            turns = []
        contents = Contents(record, log.product)
        pairs = list(zip(turns, self.results(log.path, line, turns), strict=True))
        found = [
            Found(places_in(turn.source_place) or contents.next_place_of(turn.text), result)
            for turn, result in pairs
            if result
        ]
        lacking = sum(t.role == "user" and bool(t.text.strip()) for t, each in pairs if not each)
        others = list(self._read_otherwise(log.path, line, record, contents, found))
        self.uncovered += max(lacking - len(others), 0)
        return found + others

    def results(self, path: str, line: int, turns: Sequence[Turn]) -> list[Result | None]:
        """For each turn of one record, as it is read again."""
        place = self._file(path), line
        query = f"entry, dialogue, text, context, result from {_BOTH} where file=? and line=?"
        # A tree's or a request's turns had another id until they were linked.
        ids = {turn.dialogue_id for turn in turns}
        stored = defaultdict(list)
        for row, dialogue, text, *rest in self._select(query + " order by entry", *place):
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
            if not found[at] and (repeated := self._same_turn(turn, context, place)):
                claimed.add(repeated[0])
                found[at] = repeated[1]
        for row in claimed:
            self._claim(row)
        return [pickle.loads(result) if result else None for result in found]

    def _same_turn(
        self, turn: Turn, context: bytes | None, place: tuple[int, int]
    ) -> tuple[int, bytes] | None:
        """A turn that the run has from an earlier request, or from an export that overlaps."""
        query = f"entry, result from {_BOTH} where context is not null and dialogue=? and text=? "
        query += "and not (file=? and line=?)"
        values = [turn.dialogue_id, _digest(turn.text), *place]
        if context is None and type(turn) is Turn:
            # People repeat themselves, so only its time shows that a row is the same turn.
            query, values = f"{query} and time=?", [*values, _time(turn)]
        found = self._select(f"entry, result from {_BOTH} where context=? limit 1", context)
        found = found or self._select(f"{query} limit 2", *values)
        return found[0] if len(found) == 1 and turn.text else None

    def _read_otherwise(
        self, path: str, line: int, record: Record, contents: Contents, found: list[Found]
    ) -> Iterator[Found]:
        """Rows whose text today's reader does not give, as where HTML was taken off on a guess."""
        query = "rowid, result from entries where file=? and line=? and rowid not in placed"
        left = defaultdict(list)
        for row, stored in self._select(f"{query} order by rowid", self._file(path), line):
            if (result := pickle.loads(stored)).text:
                left[result.text].append((row, result))
        taken = {place for each in found for place in each.places}
        for place, string in strings(record) if left else ():
            is_free = not any(place[:length] in taken for length in range(len(place) + 1))
            if is_free and (text := next(filter(left.get, contents.readings([string])), None)):
                row, result = left[text].pop(0)
                self._claim(row)
                taken.add(place)
                yield Found((place,), result)

    def _with_texts_noted(self, parts: Iterable[list[Rewrite]]) -> Iterator[list[Rewrite]]:
        """`texts` gets a line for each of the entries, in their order."""
        self._database.execute(_TEXTS)
        for rows in (dialogue for part in parts for dialogue in by_dialogue(part)):
            for row, context in zip(rows, _contexts(rows), strict=True):
                told = row.dialogue_id, _digest(row.text), _time(row)
                values = *told, None if row.status == "skipped" else context
                self._database.execute("insert into texts values (null, ?, ?, ?, ?)", values)
            yield rows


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
