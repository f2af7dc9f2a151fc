"""The second half of ingest: the turns of one group, linked, put in order and written in parts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from apache_beam.metrics import Metrics

from pipelines.readers.dialogues import count_duplicates, reject_if_too_long
from pipelines.run.folder import EARLIER, LINKS, REJECTED, TURNS, RunFolder
from pipelines.run.parts import part_name
from pipelines.run.stored import PartFile
from pipelines.run.tally import Tally
from pipelines.stages import chunks, stored_links
from pipelines.stages.continuing import Dialogue, as_history, by_id, go_on
from pipelines.stages.sampling import is_sampled
from schemas import Rejected, Turn, arrow

# Chunks of new turns, tallies, and what comes from earlier runs.
Group = tuple[int, Iterable[Any]]


class EarlierPart(NamedTuple):
    number: int  # its place among all the earlier runs' parts
    file: PartFile

    def spread(self, groups: int) -> Iterator[tuple[int, "Carried"]]:
        table = self.file.read()
        turns: Sequence[Turn] = (
            stored_links.from_table(table)
            if self.file.table == LINKS
            else list(map(as_history, arrow.table_to_rewrites(table)))
        )
        for group, chunk in chunks.pack(turns, groups):
            yield group, Carried(self.number, chunk)


class Carried(NamedTuple):
    number: int
    chunk: bytes


@dataclass(frozen=True)
class Grouper:
    folder: RunFolder
    groups: int
    part_size: int
    is_ingested: bool  # the input is another run's `turns`
    sample: float | None = None

    def link_and_write(self, grouped: Group) -> tuple[str, Tally]:
        turns, tally = self._linked(*grouped)
        return self._written(grouped[0], turns, [], tally)

    def regroup(self, grouped: Group) -> Iterator[tuple[int, Any]]:
        """Linking may change a dialogue's id, and only by the new one can it meet earlier rows."""
        group, records = grouped
        turns, tally = self._linked(group, records)
        yield group, tally
        yield from chunks.pack(turns, self.groups)
        for record in records:
            if isinstance(record, EarlierPart):
                yield from record.spread(self.groups)

    def write(self, grouped: Group) -> tuple[str, Tally]:
        return self._written(grouped[0], *_opened(grouped[1]))

    def _linked(self, group: int, records: Iterable[Any]) -> tuple[list[Turn], Tally]:
        turns, earlier, tally = _opened(records)
        linked, rejected, kept = stored_links.link_after(turns, earlier)
        tally.turns += len(linked) - len(turns)
        self._reject(rejected, part_name(self.groups + group, 0), tally)
        if kept:
            file = PartFile(self.folder.root, LINKS, part_name(group, 0))
            tally.files |= file.write(stored_links.to_table(kept))
        return linked, tally

    def _written(
        self, group: int, turns: list[Turn], earlier: list[Any], tally: Tally
    ) -> tuple[str, Tally]:
        kept, rejected = [], []
        for dialogue in go_on(turns, by_id(earlier), is_ingested=self.is_ingested):
            tally.turns -= dialogue.repeated
            tally.repeated += dialogue.repeated
            if rejections := reject_if_too_long(dialogue.turns):
                rejected += rejections
                tally.turns -= len(dialogue.turns)
            elif dialogue.turns and not is_sampled(dialogue.turns[0].dialogue_id, self.sample):
                tally.turns -= len(dialogue.turns)
                tally.unsampled += len(dialogue.turns)
            elif dialogue.turns:
                kept.append(dialogue)
                _count(dialogue, tally)
        self._reject(rejected, part_name(group, 0), tally)
        for number, part in enumerate(_parts(kept, self.part_size)):
            self._write_part(part, part_name(group, number), tally)
        return str(group), tally

    def _write_part(self, part: list[Dialogue], name: str, tally: Tally) -> None:
        turns = [turn for dialogue in part for turn in dialogue.turns]
        tally.files |= PartFile(self.folder.root, TURNS, name).write(arrow.turns_to_table(turns))
        tally.parts[name] = len(turns)
        if rows := [row for dialogue in part for row in dialogue.earlier]:
            file = PartFile(self.folder.root, EARLIER, name)
            tally.files |= file.write(arrow.rewrites_to_table(rows))

    def _reject(self, rejected: list[Rejected], name: str, tally: Tally) -> None:
        """A split numbers its files from 1, which leaves 0 to the groups."""
        if rejected:
            tally.accepted -= len(rejected)
            write_rejected(rejected, self.folder, name, tally)


def write_rejected(
    rejected: Sequence[Rejected], folder: RunFolder, name: str, tally: Tally
) -> None:
    tally.files |= PartFile(folder.root, REJECTED, name).write(arrow.rejected_to_table(rejected))
    tally.rejected += len(rejected)
    Metrics.counter("cgm", "records_rejected").inc(len(rejected))


def _opened(records: Iterable[Any]) -> tuple[list[Turn], list[Turn], Tally]:
    """The new turns, the earlier ones of the same ids, and the counts.

    Two passes, so that of all that earlier runs wrote, only what goes on is held.
    """
    turns, tallies = [], []
    for record in records:
        if isinstance(record, Tally):
            tallies.append(record)
        elif isinstance(record, bytes):
            turns += chunks.unpack(record)
    ids = {turn.dialogue_id for turn in turns}
    carried = {
        record.number: [turn for turn in chunks.unpack(record.chunk) if turn.dialogue_id in ids]
        for record in records
        if isinstance(record, Carried)
    }
    return turns, [turn for at in sorted(carried) for turn in carried[at]], Tally.merge(tallies)


def _count(dialogue: Dialogue, tally: Tally) -> None:
    whole = [*dialogue.earlier, *dialogue.turns]
    tally.dialogues += 1
    tally.duplicates += count_duplicates(whole) - count_duplicates(dialogue.earlier)
    tally.continued += bool(dialogue.earlier)
    tally.late += dialogue.is_late


def _parts(dialogues: Iterable[Dialogue], size: int) -> Iterator[list[Dialogue]]:
    """At most `size` new turns each, unless one dialogue has more."""
    part: list[Dialogue] = []
    turns = 0
    for dialogue in dialogues:
        if part and turns + len(dialogue.turns) > size:
            yield part
            part, turns = [], 0
        part.append(dialogue)
        turns += len(dialogue.turns)
    if part:
        yield part
