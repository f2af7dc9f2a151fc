"""An example as the editor reads it: words, their tokens, and signs of what matters."""

import copy
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import regex

from cgm_core.text.english import GLUE_WORDS
from cgm_core.text.literals import find_literals
from cgm_core.text.window import share_history
from cgm_core.text.words import SENTENCE, Word, is_mark, split_words
from schemas import Example

MOST_TEXT_TOKENS = 128
# Reading an utterance stops here, so one of any size costs the same.
MOST_CHARACTERS = 20_000
# How many values each sign has, in the order of `_signs`. Larger counts share the last.
SIGN_VALUES = (9, 2, 2, 5, 5, 2)

_ROOT_LETTERS = 5
_ROOT = regex.compile(rf"(\w{{1,{_ROOT_LETTERS}}})\w*")
_CLAUSE_END = regex.compile(r"[:;](?=\s)")


def root(key: str) -> str:
    """What a word shares with its inflections. A stemmer would cost more than the model."""
    return key[:_ROOT_LETTERS]


def is_content(key: str) -> bool:
    return not (key in GLUE_WORDS or is_mark(key))


def content_roots(text: str) -> set[str]:
    return {root(word.key) for word in split_words(text) if is_content(word.key)}


class Said(NamedTuple):
    """An utterance. All but `text` and `ids` have one entry for each word."""

    text: str
    ids: list[int]
    words: list[Word]
    tokens: list[tuple[int, int]]  # the first and the last
    opens: list[bool]  # whether a copied span may begin here
    closes: list[bool]
    sentences: list[int]
    roots: list[str]  # empty for all but content words


class HistoryWord(NamedTuple):
    said: Said
    word: Word
    is_new: bool  # a content word that the text lacks


@dataclass(frozen=True)
class Reading:
    """`[CLS] R1 | R2 [SEP] text [SEP]`"""

    example: Example  # with as much history as was read
    ids: list[int]
    signs: list[tuple[int, ...]]  # of each token
    text: Said
    text_start: int
    history: list[HistoryWord]
    # For each word of the history: first token, last token, opens, closes, sentence, is new.
    table: list[tuple[int, int, bool, bool, int, bool]]

    @property
    def text_tokens(self) -> list[tuple[int, int]]:
        """Of each word of the text, between the two separators that stand for its ends."""
        start, end = self.text_start, len(self.ids) - 1
        inner = [(start + first, start + last) for first, last in self.text.tokens]
        return [(start - 1, start - 1), *inner, (end, end)]

    def __len__(self) -> int:
        return len(self.ids)


class Reader:
    def __init__(self, tokenizer: Any, history_tokens: int, most_tokens: int) -> None:
        # The tokenizer's wrapper takes longer than its work. A typed "[SEP]" stays text.
        self._tokenizer = copy.deepcopy(tokenizer.backend_tokenizer)
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True
        self._start, self._end = [tokenizer.cls_token_id], [tokenizer.sep_token_id]
        self._most_text_tokens = min(MOST_TEXT_TOKENS, most_tokens // 2)
        # A quarter of the rest is kept for the separators.
        self._history_tokens = min(history_tokens, (most_tokens - self._most_text_tokens) * 3 // 4)
        # An utterance is in the history of several turns.
        self._encode = lru_cache(maxsize=8192)(self._new_encoding)
        self._said = lru_cache(maxsize=4096)(self._new_said)
        self._between = self._encode("|")[0][:1]

    def read(self, example: Example) -> Reading:
        text = self._said(example.text[:MOST_CHARACTERS])
        if len(text.ids) > self._most_text_tokens:
            text = self._said(text.text[: self._encode(text.text)[1][self._most_text_tokens][0]])
        whole = tuple(said[:MOST_CHARACTERS] for said in example.history)
        kept = share_history(
            Example(whole, text.text), self._history_tokens, lambda s: len(self._encode(s)[0])
        ).history
        # Counted before the cut: what a long reply keeps repeating is what it is about.
        counts, own = [_root_counts(said) for said in whole], _root_counts(text.text)
        recurrence = cache(partial(_recurrence, counts, own))

        ids, signs = list(self._start), [_NO_SIGNS]
        history: list[HistoryWord] = []
        table = []
        for index, said in enumerate(map(self._said, kept)):
            if index:
                ids, signs = ids + self._between, signs + [_NO_SIGNS] * len(self._between)
            at = len(ids)
            for word, (first, last), opens, closes, sentence, key in zip(*said[2:], strict=True):
                is_new = bool(key) and key not in own
                history.append(HistoryWord(said, word, is_new))
                table.append((at + first, at + last, opens, closes, at + sentence, is_new))
            ids += said.ids
            signs += _signs(said, len(kept) - index, not index, recurrence)
        return Reading(
            example=Example(kept, example.text),
            ids=ids + self._end + text.ids + self._end,
            signs=[*signs, _NO_SIGNS, *_signs(text, 0, False, recurrence), _NO_SIGNS],
            text=text,
            text_start=len(ids) + 1,
            history=history,
            table=table,
        )

    def _new_encoding(self, text: str) -> tuple[list[int], list[tuple[int, int]]]:
        encoded = self._tokenizer.encode(text, add_special_tokens=False)
        return encoded.ids, encoded.offsets

    def _new_said(self, text: str) -> Said:
        ids, offsets = self._encode(text)
        starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
        # A copied span stays within one clause.
        breaks = sorted(
            m.end() - 1 for ends_at in (SENTENCE, _CLAUSE_END) for m in ends_at.finditer(text)
        )
        literals = find_literals(text)
        within = {place for _, start, end in literals for place in range(start + 1, end)}
        edges = {place for _, start, end in literals for place in (start, end)}
        said = Said(text, ids, [], [], [], [], [], [])
        for word in split_words(text):
            first, last = bisect_right(ends, word.start), bisect_left(starts, word.end) - 1
            if first > last:
                continue  # the tokenizer dropped it
            may_bound = is_content(word.key)
            said.words.append(word)
            said.tokens.append((first, last))
            said.opens.append(word.start in edges or (may_bound and word.start not in within))
            said.closes.append(word.end in edges or (may_bound and word.end not in within))
            said.sentences.append(min(bisect_left(breaks, word.start), len(ids) - 1))
            said.roots.append(root(word.key) if may_bound else "")
        return said


_NO_SIGNS = (0,) * len(SIGN_VALUES)


def _signs(
    said: Said, back: int, is_oldest: bool, recurrence: Callable[[str], tuple[int, ...]]
) -> list[tuple[int, ...]]:
    """What a small, uncased encoder would be slow to learn, or cannot see."""
    back = min(back, SIGN_VALUES[0] - 1)
    signs: list[tuple[int, ...]] = [(back, is_oldest, 0, 0, 0, 0)] * len(said.ids)
    for word, (first, last), its_root in zip(said.words, said.tokens, said.roots, strict=True):
        if its_root:
            own = (back, is_oldest, said.text[word.start].isupper(), *recurrence(its_root))
            signs[first : last + 1] = [own] * (last + 1 - first)
    return signs


def _recurrence(history: list[Counter[str]], text: Counter[str], key: str) -> tuple[int, ...]:
    """In how many utterances a root is, how often in all, and whether the text has it."""
    counts = [counter[key] for counter in history if key in counter]
    spread, total = len(counts), sum(counts).bit_length()
    return min(spread, SIGN_VALUES[3] - 1), min(total, SIGN_VALUES[4] - 1), key in text


@lru_cache(maxsize=4096)
def _root_counts(text: str) -> Counter[str]:
    return Counter(_ROOT.findall(text.casefold()))
