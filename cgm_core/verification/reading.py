"""A turn and its candidates as the verifier reads them, in one sequence.

The history and the turn are the premise, which is read once. Each candidate is a hypothesis that
sees the premise and itself, so its score does not depend on the others.
"""

import copy
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from cgm_core.text.window import share_history
from schemas import Edit, Example
from schemas.checkpoint import VerifierConfig

# Of a long turn, only this many characters on each side of its edits are read.
MARGIN = 60
MOST_CHARACTERS = 20_000
MOST_CANDIDATE_TOKENS = 96


class TokenType(IntEnum):
    """What a token is, which an embedding tells the encoder."""

    OTHER_SPEAKER = 0
    OWN = 1
    TURN = 2
    KEPT = 3
    INSERTED = 4
    FRAME = 5


class Passage(NamedTuple):
    ids: list[int]
    types: list[TokenType]


class Reading(NamedTuple):
    premise: Passage
    candidates: list[Passage]  # each opens with its own [CLS], which stands at position 0

    @property
    def size(self) -> int:
        return sum(len(passage.ids) for passage in (self.premise, *self.candidates))


class Reader:
    def __init__(self, tokenizer: Any, config: VerifierConfig) -> None:
        # A typed "[SEP]" stays text.
        self._tokenizer = copy.deepcopy(tokenizer.backend_tokenizer)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True
        self._start, self._end = tokenizer.cls_token_id, tokenizer.sep_token_id
        self._history_tokens = config.history_tokens
        self._encode = lru_cache(maxsize=8192)(
            lambda text: self._tokenizer.encode(text, add_special_tokens=False)
        )

    def read(self, example: Example, candidates: Sequence[Sequence[Edit]]) -> Reading:
        premise = Passage([self._start], [TokenType.FRAME])
        history = tuple(said[:MOST_CHARACTERS] for said in example.history)
        fitted = share_history(
            Example(history, example.text, example.own),
            self._history_tokens,
            lambda text: len(self._encode(text).ids),
        )
        types = [TokenType(own) for own in fitted.own] or [TokenType.OTHER_SPEAKER] * len(
            fitted.history
        )
        for said, kind in zip(
            (*fitted.history, example.text), (*types, TokenType.TURN), strict=True
        ):
            ids = self._encode(said[:MOST_CHARACTERS]).ids[:MOST_CANDIDATE_TOKENS]
            premise.ids.extend([*ids, self._end])
            premise.types.extend([kind] * len(ids) + [TokenType.FRAME])
        return Reading(premise, [self._candidate(example.text, edits) for edits in candidates])

    def _candidate(self, text: str, edits: Sequence[Edit]) -> Passage:
        position = text.rfind(" ", 0, max(edits[0].start - MARGIN, 0)) + 1
        rewrite, inserts = "", []
        for edit in edits:
            rewrite += text[position : edit.start]
            inserts.append((len(rewrite), len(rewrite) + len(edit.insert.rstrip())))
            rewrite, position = rewrite + edit.insert, edit.end
        end = text.find(" ", position + MARGIN)
        encoded = self._encode(rewrite + text[position : end if end >= 0 else None])
        types = [
            TokenType.INSERTED
            if any(start < last <= end for start, end in inserts)
            else TokenType.KEPT
            for _, last in encoded.offsets[:MOST_CANDIDATE_TOKENS]
        ]
        ids = [self._start, *encoded.ids[:MOST_CANDIDATE_TOKENS], self._end]
        return Passage(ids, [TokenType.FRAME, *types, TokenType.FRAME])
