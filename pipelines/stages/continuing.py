"""Dialogues that go on from the rows of earlier runs. Plain functions, also for the preview."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from pipelines.readers.dialogues import assemble
from pipelines.readers.records import UNNUMBERED
from schemas import Rewrite, Turn
from schemas.errors import InputError


class Dialogue(NamedTuple):
    turns: list[Turn]  # the new ones
    earlier: Sequence[Rewrite] = ()
    repeated: int = 0  # turns that were read again, and are left out

    @property
    def is_late(self) -> bool:
        """Whether one run over all the logs would have put a new turn before an earlier one."""
        if not self.earlier:
            return False
        first, last = self.turns[0], self.earlier[-1]
        is_older = first.timestamp and last.timestamp and first.timestamp < last.timestamp
        return bool(is_older) or first.turn_index < last.turn_index


def as_history(row: Rewrite) -> Rewrite:
    """Without the bulk that no later turn needs."""
    return replace(row, history=(), edits=(), candidate=None, extra=None)


def by_id(rows: Iterable[Rewrite]) -> dict[str, list[Rewrite]]:
    dialogues: dict[str, list[Rewrite]] = {}
    for row in rows:
        dialogues.setdefault(row.dialogue_id, []).append(row)
    return dialogues


def go_on(
    turns: list[Turn], earlier: Mapping[str, Sequence[Rewrite]], *, is_ingested: bool = False
) -> Iterator[Dialogue]:
    """Assemble the turns behind their dialogues' earlier rows. A log's own indices are kept.

    Those of an ingest folder are not the log's own if they start again.
    """
    numbered = {turn.dialogue_id for turn in turns if turn.turn_index > UNNUMBERED}
    for dialogue in assemble(turns):
        if not (rows := earlier.get(dialogue[0].dialogue_id)):
            yield Dialogue(dialogue)
            continue
        is_numbered = dialogue[0].dialogue_id in numbered
        repeated = _repeated(dialogue, rows, is_numbered)
        if not repeated:
            _refuse_reused_id(dialogue[0])
        new, free = dialogue[repeated:], max(row.turn_index for row in rows) + 1
        if new and (not is_numbered or (is_ingested and new[0].turn_index < free)):
            new = [replace(turn, turn_index=index) for index, turn in enumerate(new, free)]
        yield Dialogue(new, rows, repeated)


def _repeated(turns: list[Turn], rows: Sequence[Rewrite], is_numbered: bool) -> int:
    """How many of the first turns are earlier rows again. The same words alone do not show it."""
    start = next((at for at, row in enumerate(rows) if _is_same_turn(turns[0], row)), None)
    if start is not None:
        pairs = zip(turns, rows[start:], strict=False)
        same = [_is_same_turn(turn, row) for turn, row in pairs]
        if all(same):
            return len(same)
        if is_numbered and turns[0].turn_index == rows[start].turn_index:
            return same.index(False)
    # A record that holds the whole chat so far, and more.
    start_of_chat = turns[: len(rows) + 1]
    is_one_record = len({(turn.source_file, turn.source_line) for turn in start_of_chat}) == 1
    is_whole = len(turns) > len(rows) and all(
        (turn.role, turn.text) == (row.role, row.text)
        and (turn.turn_index == row.turn_index if is_numbered else is_one_record)
        for turn, row in zip(turns, rows, strict=False)
    )
    return len(rows) if is_whole else 0


def _is_same_turn(turn: Turn, row: Rewrite) -> bool:
    if (turn.role, turn.text, turn.timestamp) != (row.role, row.text, row.timestamp):
        return False
    place = turn.source_file, turn.source_line
    return turn.timestamp is not None or place == (row.source_file, row.source_line)


def _refuse_reused_id(turn: Turn) -> None:
    """A record without an id is named by its file and line."""
    name = PurePosixPath(turn.source_file or "").name
    if turn.dialogue_id.startswith(f"{name}-") and turn.dialogue_id.endswith(
        f":{turn.source_line}"
    ):
        raise InputError(
            f"an earlier run read other records from {turn.source_file}, and they have no "
            "dialogue id but that name and their line: give the new file a name of its own"
        )
