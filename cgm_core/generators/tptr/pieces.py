"""Text as pieces that keep their own spelling, so that what an encoder cannot read is not lost."""

import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import regex

from cgm_core.text.words import UNSPACED, split_words

CONTINUES = "##"
HASHED_WORDS = 16384

_OPENERS = {"The", "An", "This", "That", "These", "Those", "My", "Your", "Our"}
_NO_SPACE_BEFORE = regex.compile(rf"[{UNSPACED}\p{{Pe}}\p{{Pf}},.:;!?%'\-/、。，！？]")
_NO_SPACE_AFTER = regex.compile(rf"[{UNSPACED}\p{{Ps}}\p{{Pi}}\p{{Sc}}#'’\-/、。，！？]")


class Piece(NamedTuple):
    """A word, a part of one, or a mark."""

    id: int  # what the encoder reads
    key: str  # equal for pieces that may stand for each other
    spelling: str
    gap: str  # what stood between it and the piece before: a space, "°", or nothing


class Splitter:
    """Words are split one by one, so that they have the same pieces wherever they stand.

    Without a tokenizer, as for an encoder trained from scratch, whole words are hashed to ids.
    """

    def __init__(self, tokenizer: Any | None) -> None:
        self._tokenizer = tokenizer
        self.start_id: int = tokenizer.cls_token_id if tokenizer else HASHED_WORDS
        self.turn_end_id: int = tokenizer.sep_token_id if tokenizer else HASHED_WORDS + 1
        self.split = lru_cache(maxsize=8192)(self._split)
        self._ends = lru_cache(maxsize=65536)(self._find_ends)

    def _split(self, text: str) -> tuple[Piece, ...]:
        pieces, previous_end = [], 0
        for word in split_words(text):
            spelling, start = text[word.start : word.end], 0
            gap = regex.sub(r"\s+", " ", text[previous_end : word.start])
            for end, token in self._ends(spelling).items():
                part = spelling[start:end]
                key = (CONTINUES if start else "") + part.lower().replace("’", "'")
                pieces.append(Piece(token, key, part, "" if start else gap))
                start = end
            previous_end = word.end
        return tuple(pieces)

    def _find_ends(self, word: str) -> dict[int, int]:
        """Where each of the word's pieces ends, and its id."""
        if self._tokenizer is None:
            return {len(word): zlib.crc32(word.lower().encode()) % HASHED_WORDS}
        options = {"add_special_tokens": False, "return_offsets_mapping": True, "verbose": False}
        encoded = self._tokenizer(" " + word, **options)
        tokens = zip(encoded["offset_mapping"], encoded["input_ids"], strict=True)
        ends = {end - 1: token for (_, end), token in tokens if end > 1}
        last = ends.popitem()[1] if ends else self._tokenizer.unk_token_id
        return ends | {len(word): last}


def spell(key: str) -> Piece:
    """The piece for a key that was generated and not copied."""
    return Piece(0, key, key.removeprefix(CONTINUES), gap="")


def join(runs: Iterable[Sequence[Piece]]) -> str:
    """Within a run the source's spacing is kept; between runs it follows from the characters."""
    text = ""
    for first, *rest in runs:
        if text and first.spelling in _OPENERS and rest and rest[0].gap == " ":
            first = spell(first.key)  # it opened a sentence there, and opens none here
        closed_up = (
            not text
            or first.key.startswith(CONTINUES)
            or _NO_SPACE_BEFORE.match(first.spelling)
            or _NO_SPACE_AFTER.match(text[-1])
        )
        text += first.spelling if closed_up else " " + first.spelling
        text += "".join(piece.gap + piece.spelling for piece in rest)
    return text
