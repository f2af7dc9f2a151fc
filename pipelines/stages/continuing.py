"""Dialogues that go on from the rows of earlier runs. Plain functions, also for the preview."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import NamedTuple
from zoneinfo import ZoneInfo

from pipelines.readers.dialogues import assemble
from pipelines.readers.linking import saved_chats
from pipelines.readers.linking.link import row_logs_of
from pipelines.readers.linking.links import Relinked, recast
from pipelines.readers.linking.sameness import are_far_apart, is_named_by_place, times, words
from pipelines.readers.order import by_id
from pipelines.readers.records import UNNUMBERED, as_json
from pipelines.readers.split import Split
from pipelines.stages.alignment import Clues, matching, message_id, place, written_again
from pipelines.stages.repeats import repeats_of_rows
from schemas import Rewrite, Turn
from schemas.errors import InputError
from schemas.records import Repeat

Earlier = Mapping[str, Sequence[Rewrite]]


@dataclass(frozen=True)
class LogKinds:
    """What the input's files are, as far as that tells a repeat from a new turn."""

    row_logs: Container[str | None] = frozenset()
    is_ingested: bool = False  # the input is another run's `turns`, whose indices are that run's
    zone: tzinfo = UTC

    @classmethod
    def of(cls, splits: Sequence[Split]) -> "LogKinds":
        zone = splits[0].settings.timezone if splits else "UTC"
        is_ingested = any(split.shape == "ingested" for split in splits)
        return cls(row_logs_of(splits), is_ingested, UTC if zone == "UTC" else ZoneInfo(zone))


class Dialogue(NamedTuple):
    turns: list[Turn]  # the new ones
    earlier: Sequence[Rewrite] = ()  # all its rows so far, in the order of writing
    repeated: int = 0  # turns that were read again, and are left out
    relinked: int = 0  # earlier runs' turns that linking brought along, and are left out
    is_late: bool = False  # one run over all the logs would put a new turn before an earlier one
    repeats: Sequence[Repeat] = ()  # the row that stands for each turn that is left out


def as_history(row: Rewrite) -> Rewrite:
    """Without the bulk that no later turn needs."""
    extra = as_json({"message_id": own}) if (own := message_id(row)) else None
    return replace(row, history=(), edits=(), context=(), candidate=None, extra=extra)


def go_on(turns: list[Turn], earlier: Earlier, kinds: LogKinds) -> Iterator[Dialogue]:
    """Assemble the turns behind their dialogues' earlier rows, without those that are written."""
    dialogues = assemble(turns)
    if not earlier and Relinked not in set(map(type, turns)):
        yield from map(Dialogue, dialogues)
        return
    # Two of today's chats may go on from one written chat.
    by_name: dict[str, Dialogue] = {}
    for dialogue in _aligned(dialogues, turns, earlier, kinds):
        name = (dialogue.turns or dialogue.earlier)[0].dialogue_id
        by_name[name] = _joined(by_name[name], dialogue) if name in by_name else dialogue
    yield from by_name.values()


def _joined(first: Dialogue, second: Dialogue) -> Dialogue:
    free = max(turn.turn_index for turn in [*first.earlier, *first.turns]) + 1
    more = [replace(turn, turn_index=index) for index, turn in enumerate(second.turns, free)]
    return Dialogue(
        first.turns + more,
        first.earlier,
        first.repeated + second.repeated,
        first.relinked + second.relinked,
        first.is_late or second.is_late,
    )


def _aligned(
    dialogues: list[list[Turn]], turns: list[Turn], earlier: Earlier, kinds: LogKinds
) -> Iterator[Dialogue]:
    """`turns` are as they were before they were assembled and numbered."""
    numbered = {turn.dialogue_id for turn in turns if turn.turn_index > UNNUMBERED}
    relinked = by_id(turn for turn in turns if type(turn) is Relinked)
    namesakes = defaultdict(list)
    for name in earlier:
        namesakes[saved_chats.undated_id(name)].append(earlier[name])
    exports = _whole_exports(dialogues, earlier)
    for dialogue in dialogues:
        first = dialogue[0]
        name, is_numbered = first.dialogue_id, first.dialogue_id in numbered
        if name in relinked:
            yield _relinked(dialogue, earlier.get(name, ()), relinked[name], is_numbered)
            continue
        is_chat = not kinds.is_ingested and saved_chats.is_chat(_opening(dialogue), kinds.row_logs)
        is_own = is_numbered and not (is_chat or kinds.is_ingested)
        is_one_record = is_chat and len(_opening(dialogue)) > 1
        clues = Clues(is_own, is_one_record, first.source_file in exports, kinds.zone)
        rows: Sequence[Rewrite] = earlier.get(name, ())
        if is_chat and times(dialogue):
            chats = namesakes.get(saved_chats.undated_id(name), [])
            dialogue, rows = _among_namesakes(dialogue, chats, clues)
        if not rows:
            yield Dialogue(dialogue)
            continue
        if not (repeats := written_again(dialogue, rows, clues)):
            _refuse_reused_id(first)
        yield _behind(dialogue, rows, repeats, is_own=is_own, is_numbered=is_numbered)


def _opening(dialogue: list[Turn]) -> list[Turn]:
    """Its first record."""
    where = dialogue[0].source_file, dialogue[0].source_line
    return [turn for turn in dialogue if (turn.source_file, turn.source_line) == where]


def _whole_exports(dialogues: list[list[Turn]], earlier: Earlier) -> set[str | None]:
    """The files in which most dialogues that go on begin with all that was written of them."""
    balance: Counter[str | None] = Counter()
    for turns in dialogues:
        if rows := earlier.get(turns[0].dialogue_id):
            is_again = len(turns) >= len(rows) and all(map(_may_be_the_same, turns, rows))
            if not is_again and _may_be_the_same(turns[0], rows[0]):
                is_again = 0 in written_again(turns, rows, Clues())  # with an edit
            balance[turns[0].source_file] += 1 if is_again else -1
    return {file for file, lead in balance.items() if lead > 1}


def _may_be_the_same(turn: Turn, row: Turn) -> bool:
    return words(turn) == words(row) and len(set(times([turn, row]))) < 2


def _among_namesakes(
    turns: list[Turn], chats: list[Sequence[Rewrite]], clues: Clues
) -> tuple[list[Turn], Sequence[Rewrite]]:
    """A chat under the id of the written chat that it belongs to, and that one's rows."""
    if not chats:
        return turns, ()
    near = (rows for rows in reversed(chats) if not are_far_apart(turns, rows))
    again = (rows for rows in reversed(chats) if written_again(turns, rows, clues))
    rows = next(near, None) or next(again, None) or ()
    if not rows and not saved_chats.opens_like(_opening(turns), chats[-1]):
        rows = chats[-1]
    name = rows[0].dialogue_id if rows else saved_chats.dated_id(turns[0].dialogue_id, turns)
    return [replace(turn, dialogue_id=name) for turn in turns], rows


def _relinked(
    turns: list[Turn], rows: Sequence[Rewrite], brought: Sequence[Turn], is_numbered: bool
) -> Dialogue:
    """Linking has dropped the repeats, so only what it brought along can have been written."""
    turns = [recast(turn, Turn) for turn in turns]
    old = sorted(matching(turns, brought, place))
    repeats = {old[at] for at in matching([turns[at] for at in old], rows, place)}
    if not rows:
        return Dialogue(turns)
    dialogue = _behind(turns, rows, repeats, is_own=False, is_numbered=is_numbered)
    return dialogue._replace(repeated=0, relinked=len(repeats), repeats=())


def _behind(
    turns: list[Turn], rows: Sequence[Rewrite], repeats: set[int], is_own: bool, is_numbered: bool
) -> Dialogue:
    """A log's own indices are kept. Others go on from the last, unless they are free already."""
    positions = [at for at in range(len(turns)) if at not in repeats]
    paired = repeats_of_rows([turns[at] for at in sorted(repeats)], rows)
    if not (new := [turns[at] for at in positions]):
        return Dialogue([], rows, len(repeats), repeats=paired)
    free, latest = max(row.turn_index for row in rows) + 1, max(times(rows), default=None)
    is_late = (
        positions[0] < max(repeats, default=0)
        or bool(latest and new[0].timestamp and new[0].timestamp < latest)
        or (is_own and new[0].turn_index < free - 1)
    )
    if not is_own and not (is_numbered and new[0].turn_index >= free):
        new = [replace(turn, turn_index=index) for index, turn in enumerate(new, free)]
    return Dialogue(new, rows, len(repeats), is_late=is_late, repeats=paired)


def _refuse_reused_id(turn: Turn) -> None:
    if is_named_by_place(turn.dialogue_id, turn):
        raise InputError(
            f"an earlier run read other records from {turn.source_file}, and they have no "
            "dialogue id but that name and their line: give the new file a name of its own"
        )
