"""Verdicts on candidate rewrites, joined to the turns that they are about."""

import glob
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pydantic import ValidationError

from cgm_core.rewriting.history import History, is_spoken
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.training.data.samples import Dialogue, as_read
from schemas import Edit, Example, Turn
from schemas.checkpoint import GeneratorShape
from schemas.errors import InputError
from schemas.verdicts import JudgedRewrite, Verdict


class JudgedTurn(NamedTuple):
    """A turn as the models read it, with edits to that text."""

    example: Example
    model_input: Example  # with no more history than the window
    reference: tuple[Edit, ...]
    candidates: dict[tuple[Edit, ...], Verdict]  # the reference among them, if it edits


class Verdicts:
    def __init__(self, judged: Iterable[JudgedRewrite] = ()) -> None:
        self._by_turn: dict[tuple[str, int], list[JudgedRewrite]] = defaultdict(list)
        for one in judged:
            self._by_turn[one.dialogue_id, one.turn_index].append(one)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Verdicts) and self._by_turn == other._by_turn

    def __len__(self) -> int:
        return sum(map(len, self._by_turn.values()))

    @classmethod
    def read(cls, patterns: Sequence[str]) -> "Verdicts":
        return cls(one for pattern in patterns for one in _read(pattern))

    def on(self, turn: Turn) -> dict[str, Verdict]:
        """By the whole rewrite."""
        return {
            apply_edits(turn.text, (Edit(*edit) for edit in one.edits)): one.verdict
            for one in self._by_turn.get((turn.dialogue_id, turn.turn_index), ())
        }

    def turns_of(self, dialogue: Dialogue, shape: GeneratorShape) -> Iterator[JudgedTurn]:
        """With the raw history, from which the candidates were made."""
        history = History(shape.window, "raw", shape.focus, shape.window_step)
        for turn in filter(is_spoken, dialogue):
            if judged := self.on(turn):
                focus = history.focus_on(turn.text)
                edits = {
                    rewrite: find_edits(*pair) if (pair := as_read(focus, rewrite)) else ()
                    for rewrite in (*judged, turn.reference or turn.text)
                }
                reference = edits[turn.reference or turn.text]
                candidates = {edits[rewrite]: verdict for rewrite, verdict in judged.items()}
                candidates[reference] = "good"
                candidates.pop((), None)
                if candidates:
                    example = history.example(focus.text, turn.role)
                    model_input = history.narrowed().example(focus.text, turn.role)
                    yield JudgedTurn(example, model_input, reference, candidates)
            history.add(turn)


def _read(pattern: str) -> Iterator[JudgedRewrite]:
    if not (paths := sorted(glob.glob(os.path.expandvars(pattern)))):  # noqa: PTH207
        raise InputError(f"no file of verdicts matches {pattern}")
    for path in paths:
        for number, line in enumerate(Path(path).read_bytes().splitlines(), 1):
            try:
                yield from [JudgedRewrite.model_validate_json(line)] if line.strip() else ()
            except ValidationError as error:
                fault = error.errors()[0]
                place = ".".join(map(str, fault["loc"]))
                raise InputError(f"{path}, line {number}: {place} {fault['msg']}") from error
