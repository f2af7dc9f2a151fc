"""A reader's verdicts on rewrites, and the figures that they give. Overlap cannot check meaning."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast, get_args

from pipelines import files
from schemas import Rewrite
from schemas.errors import InputError
from schemas.verdicts import Verdict

Verdicts = Mapping[str, Verdict]


class Judged(NamedTuple):
    """One system's percentages, which are None where there is nothing to divide by, and counts."""

    sound: float | None
    solved: float | None
    rewrites: int
    good: int
    partial: int
    garbled: int
    wrong: int
    unjudged: int


def rewrite_id(turn: Rewrite) -> str:
    """Of the turn and the wording alone, so one verdict serves every system that makes it."""
    named = json.dumps([turn.dialogue_id, turn.turn_index, turn.rewrite])
    return hashlib.sha256(named.encode()).hexdigest()[:8]


def read_verdicts(path: str) -> Verdicts:
    """Lines of `ID VERDICT`. A later line corrects an earlier one."""
    with files.explained("read", path):
        lines = files.read_bytes(path).decode("utf-8-sig").splitlines()
    verdicts = {}
    for number, line in enumerate(lines, 1):
        match line.lower().split():
            case []:
                continue
            case [name, verdict] if verdict in get_args(Verdict):
                verdicts[name] = cast(Verdict, verdict)
            case _:
                known = ", ".join(get_args(Verdict))
                raise InputError(f"{path}, line {number}: expected an id and one of {known}")
    return verdicts


def to_judge(turns: Sequence[Rewrite]) -> list[Rewrite]:
    """The rewrites of labelled turns, or all rewrites if no turn is labelled."""
    labelled = [turn for turn in turns if turn.reference]
    return [turn for turn in labelled or turns if turn.rewrite != turn.text]


def verdict_on(turn: Rewrite, verdicts: Verdicts) -> Verdict | None:
    """A rewrite that equals its reference needs no reading."""
    if turn.reference and turn.rewrite.lower() == turn.reference.lower():
        return "good"
    return verdicts.get(rewrite_id(turn))


def judge(turns: Sequence[Rewrite], verdicts: Verdicts) -> Judged:
    """An unjudged rewrite counts as harmful, so that reading less cannot raise a figure."""
    rewrites = to_judge(turns)
    counts: Counter[str] = Counter(verdict_on(turn, verdicts) or "unjudged" for turn in rewrites)
    solved = sum(_is_in_need(t) and verdict_on(t, verdicts) == "good" for t in rewrites)
    return Judged(
        _percent(counts["good"] + counts["partial"], len(rewrites)),
        _percent(solved, sum(map(_is_in_need, turns))),
        len(rewrites),
        **{name: counts[name] for name in (*get_args(Verdict), "unjudged")},
    )


def _is_in_need(turn: Rewrite) -> bool:
    return bool(turn.reference) and turn.reference != turn.text


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
