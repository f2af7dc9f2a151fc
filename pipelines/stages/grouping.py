"""The second half of ingest: the turns of one group, linked, put in order and written in parts."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

from apache_beam.metrics import Metrics

from pipelines.readers.dialogues import count_duplicates, redacted, reject_if_too_long
from pipelines.readers.linking.saved_chats import undated_id
from pipelines.readers.order import by_id
from pipelines.readers.redacting import withheld
from pipelines.run.folder import EARLIER, LINKS, REJECTED, REPEATS, TURNS, RunFolder
from pipelines.run.parts import part_name
from pipelines.run.stored import PartFile
from pipelines.run.tally import Tally
from pipelines.stages import chunks, stored_links
from pipelines.stages.continuing import Dialogue, LogKinds, as_history, go_on
from pipelines.stages.sampling import is_sampled
from schemas import Rejected, Turn, arrow
from schemas.errors import InputError
from schemas.records import Repeat

# Chunks of new turns, tallies, and what comes from earlier runs.
Group = tuple[int, Iterable[Any]]
# New turns, and those of the same ids in each of the earlier runs' parts.
Slice = tuple[list[Turn], list[list[Any]]]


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
    kinds: LogKinds
    sample: float | None = None
    redact: bool = False

    def link_and_write(self, grouped: Group) -> tuple[str, Tally]:
        group, records = grouped
        tally = _tally_in(records)
        linked: Iterator[Slice] = ((turns, []) for turns in self._linked(group, records, tally))
        return self._written(group, linked, tally)

    def regroup(self, grouped: Group) -> Iterator[tuple[int, Any]]:
        """Linking may change a dialogue's id, and only by the new one can it meet earlier rows."""
        group, records = grouped
        tally = _tally_in(records)
        with _memory_explained():
            for turns in self._linked(group, records, tally):
                yield from chunks.pack(turns, self.groups)
        yield group, tally
        for record in records:
            if isinstance(record, EarlierPart):
                yield from record.spread(self.groups)

    def write(self, grouped: Group) -> tuple[str, Tally]:
        group, records = grouped
        return self._written(group, _slices(records), _tally_in(records))

    def _linked(self, group: int, records: Iterable[Any], tally: Tally) -> Iterator[list[Turn]]:
        rejected = []
        for number, (turns, earlier) in enumerate(_slices(records)):
            turns = redacted(turns, self.kinds.row_logs) if self.redact else turns
            linked, kept = stored_links.link_after(turns, earlier, self.kinds.row_logs)
            tally.copied += linked.copied
            tally.repeated += linked.repeated
            tally.rejected_turns += linked.rejected_turns
            rejected += linked.rejected
            if kept:
                file = PartFile(self.folder.root, LINKS, part_name(group, number))
                tally.files |= file.write(stored_links.to_table(kept))
            repeats = stored_links.repeats_of(linked)
            self._write_repeats(repeats, part_name(self.groups + group, number), tally)
            yield linked.turns
        self._reject(rejected, part_name(self.groups + group, 0), tally)

    def _written(self, group: int, slices: Iterable[Slice], tally: Tally) -> tuple[str, Tally]:
        rejected: list[Rejected] = []
        with _memory_explained():
            for number, (turns, earlier) in enumerate(slices):
                dialogues = list(go_on(turns, by_id(chain.from_iterable(earlier)), self.kinds))
                repeats = [each for dialogue in dialogues for each in dialogue.repeats]
                self._write_repeats(repeats, part_name(group, number), tally)
                for part in _parts(self._kept(dialogues, rejected, tally), self.part_size):
                    self._write_part(part, part_name(group, len(tally.parts)), tally)
        self._reject(rejected, part_name(group, 0), tally)
        return str(group), tally

    def _kept(
        self, dialogues: Iterable[Dialogue], rejected: list[Rejected], tally: Tally
    ) -> Iterator[Dialogue]:
        for dialogue in dialogues:
            tally.repeated += dialogue.repeated
            tally.copied -= dialogue.relinked
            if rejections := reject_if_too_long(dialogue.turns):
                rejected += rejections
                tally.rejected_turns += len(dialogue.turns)
            elif dialogue.turns and not is_sampled(dialogue.turns[0].dialogue_id, self.sample):
                tally.unsampled += len(dialogue.turns)
            elif dialogue.turns:
                _count(dialogue, tally)
                yield dialogue

    def _write_part(self, part: list[Dialogue], name: str, tally: Tally) -> None:
        turns = [turn for dialogue in part for turn in dialogue.turns]
        tally.files |= PartFile(self.folder.root, TURNS, name).write(arrow.turns_to_table(turns))
        tally.parts[name] = len(turns)
        if rows := [row for dialogue in part for row in dialogue.earlier]:
            file = PartFile(self.folder.root, EARLIER, name)
            tally.files |= file.write(arrow.rewrites_to_table(rows))

    def _write_repeats(self, repeats: list[Repeat], name: str, tally: Tally) -> None:
        if repeats:
            # In an order that does not depend on the shuffle, so that a redone file is the same.
            repeats.sort(
                key=lambda each: (each.source_file, each.source_line, each.source_place or "")
            )
            file = PartFile(self.folder.root, REPEATS, name)
            tally.files |= file.write(arrow.repeats_to_table(repeats))

    def _reject(self, rejected: list[Rejected], name: str, tally: Tally) -> None:
        """A split numbers its files from 1, which leaves 0 to the groups."""
        if rejected:
            tally.accepted -= len(rejected)
            rejected = list(map(withheld, rejected)) if self.redact else rejected
            write_rejected(rejected, self.folder, name, tally)


def write_rejected(
    rejected: Sequence[Rejected], folder: RunFolder, name: str, tally: Tally
) -> None:
    tally.files |= PartFile(folder.root, REJECTED, name).write(arrow.rejected_to_table(rejected))
    tally.rejected += len(rejected)
    Metrics.counter("cgm", "records_rejected").inc(len(rejected))


def _tally_in(records: Iterable[Any]) -> Tally:
    return Tally.merge(record for record in records if isinstance(record, Tally))


def _slices(records: Iterable[Any]) -> Iterator[Slice]:
    """Of all that earlier runs wrote, only what goes on is held unpacked."""
    for turns in chunks.slices([record for record in records if isinstance(record, bytes)]):
        ids = set(map(undated_id, {turn.dialogue_id for turn in turns}))
        carried = {
            each.number: [t for t in chunks.unpack(each.chunk) if undated_id(t.dialogue_id) in ids]
            for each in records
            if ids and isinstance(each, Carried)
        }
        yield turns, [carried[at] for at in sorted(carried) if carried[at]]


@contextmanager
def _memory_explained() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise InputError(
            "a dialogue is too large for a worker's memory; if one id stands for many dialogues, "
            "name another with --column dialogue_id=NAME"
        ) from None


def _count(dialogue: Dialogue, tally: Tally) -> None:
    whole = [*dialogue.earlier, *dialogue.turns]
    tally.dialogues += 1
    tally.turns += len(dialogue.turns)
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
