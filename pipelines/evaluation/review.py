"""The review sheet: the turns most worth a person's time, to be corrected in a spreadsheet."""

import csv
import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from cgm_core.rewriting.routing import is_from_llm
from cgm_core.text.english import POINTING_WORD
from pipelines import files
from pipelines.readers.shapes.review_sheet import CHECKED, PROPOSED, guarded, history_column
from pipelines.report.explaining import CAUSES, cause
from pipelines.run.parts import by_dialogue
from pipelines.summary.contexts import with_history
from schemas import Example, Rewrite

# Each kind has its share of the sheet, or the commonest would leave no room for the others' faults.
_SHARES = {"rewritten": 3, "withheld": 1, "left": 1, "passed over": 1}
# A cell of Excel holds 32,767 UTF-16 units, and a character may take two.
_LONGEST_UTTERANCE = 16_000


def worth_reviewing(parts: Iterable[Sequence[Rewrite]], size: int) -> list[Rewrite]:
    """The kinds in turn, with the history that the dialogue gives.

    The rewrites that were applied are a random sample, since the confident ones are used unread.
    The other kinds begin with their most doubtful.
    References play no part. A turn that repeats another would teach nothing new.
    """
    queues: dict[str, list[Rewrite]] = {kind: [] for kind in _SHARES}
    for part in parts:
        for turn in _judged(part):
            queues[_kind(turn)].append(turn)
        for kind, turns in queues.items():
            queues[kind] = _distinct(sorted(turns, key=_order))[:size]
    places = [
        (place / _SHARES[kind], turn)
        for kind, turns in queues.items()
        for place, turn in enumerate(turns)
    ]
    return _distinct(turn for _, turn in sorted(places, key=lambda pair: pair[0]))[:size]


def write_review(turns: Sequence[Rewrite], path: str) -> None:
    width = max([1, *(len(turn.history) for turn in turns)])
    sheet = io.StringIO()
    # Every cell is quoted, or a spreadsheet that splits on semicolons could find a formula in one.
    writer = csv.writer(sheet, quoting=csv.QUOTE_ALL)
    about = ["dialogue_id", "turn_index", "outcome", "need", "confidence"]
    histories = map(history_column, range(1, width + 1))
    writer.writerow([*about, *histories, "text", "rewrite", CHECKED, PROPOSED])
    for turn in turns:
        history = [""] * (width - len(turn.history)) + list(map(_fitted, turn.history))
        proposed = turn.candidate or turn.rewrite
        said = [*history, turn.text, proposed, "", proposed]
        chances = ("" if each is None else f"{each:.3f}" for each in (turn.need, turn.confidence))
        known = CAUSES.get(cause(turn) or "")
        place = [guarded(turn.dialogue_id), turn.turn_index, known.title if known else turn.status]
        writer.writerow([*place, *chances, *map(guarded, said)])
    # Without the byte-order mark, Excel takes UTF-8 for the local code page.
    files.write_bytes(path, sheet.getvalue().encode("utf-8-sig"))


def _judged(part: Sequence[Rewrite]) -> Iterator[Rewrite]:
    for dialogue in by_dialogue(part):
        for turn, example in with_history(dialogue):
            signs = (turn.confidence, turn.same_domain, turn.need, turn.rewritten_by)
            if is_from_llm(turn) or signs != (None,) * 4:
                yield replace(turn, history=_alternating(example), extra=None)


def _alternating(example: Example) -> tuple[str, ...]:
    """The other speaker last, so that a cell's column tells its speaker. A gap is left empty."""
    cells: list[str] = []
    for said, own in zip(reversed(example.history), reversed(example.own), strict=True):
        cells += [said] if own == bool(len(cells) % 2) else ["", said]
    return tuple(reversed(cells))


def _kind(turn: Rewrite) -> str:
    if turn.status != "unchanged":
        return "rewritten" if turn.status == "rewritten" else "withheld"
    return "passed over" if turn.confidence is None else "left"


def _chance_of_a_fault(turn: Rewrite) -> float:
    """How likely the row is to need correcting. It is compared only within a kind."""
    if turn.status == "unchanged" and turn.need is not None:
        return turn.need
    if turn.confidence is not None:
        return 1 - turn.confidence
    if turn.status != "unchanged" or cause(turn) == "history_dropped":
        return 1.0
    # The run did not record `need`, so the turn's words are all there is to go by.
    return 0.5 if POINTING_WORD.search(turn.text) else 0.0


def _order(turn: Rewrite) -> tuple[float, str, int]:
    if turn.status == "rewritten":
        digest = hashlib.sha256(f"{turn.dialogue_id}:{turn.turn_index}".encode()).digest()
        return int.from_bytes(digest[:6]), turn.dialogue_id, turn.turn_index
    # The last digits of a chance move with the batch, and must not choose the turns.
    return -round(_chance_of_a_fault(turn), 3), turn.dialogue_id, turn.turn_index


def _distinct(turns: Iterable[Rewrite]) -> list[Rewrite]:
    first: dict[tuple[tuple[str, ...], str], Rewrite] = {}
    for turn in turns:
        first.setdefault((turn.history, turn.text), turn)
    return list(first.values())


def _fitted(utterance: str) -> str:
    if len(utterance) <= _LONGEST_UTTERANCE:
        return utterance
    return f"{utterance[: _LONGEST_UTTERANCE // 2]} […] {utterance[-_LONGEST_UTTERANCE // 2 :]}"
