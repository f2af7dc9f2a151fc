"""Words and sentences, as edits and the rules count them."""

import re
from functools import lru_cache
from typing import NamedTuple

import regex
import snowballstemmer

from cgm_core.text.english import FUNCTION_WORDS, IRREGULAR_FORMS

# Anything longer has no inflections, and the stemmer would take more than linear time over it.
LONGEST_WORD = 64

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
LETTER = rf"[[\p{{L}}\p{{N}}_]--[{UNSPACED}]]"
RUN = rf"{LETTER}(?:{LETTER}|\p{{M}})*"
# A block of code counts as one sentence, and a line break ends any other.
SENTENCE = regex.compile(r"```.*?```|(?=\S)[^\n]*?(?:[.!?](?=\s)|[。！？]|(?=\n)|\Z)", regex.DOTALL)

# Emoji and invisible characters match nothing here, so no edit ever touches them.
_WORD = regex.compile(rf"[{UNSPACED}]|{RUN}|[\p{{P}}\p{{Sc}}\p{{Sm}}`^´]", regex.V1)
# `RUN` for a text that is all ASCII, at several times the speed.
_ASCII_RUN = re.compile(r"\w+", re.ASCII)


class Word(NamedTuple):
    key: str
    start: int
    end: int


def _key(word: str) -> str:
    return word.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def split_words(text: str) -> list[Word]:
    """Words and punctuation marks, each with its place and a key that ignores case."""
    return list(_split(text))


# The rules read a turn and its candidates many times over.
@lru_cache(maxsize=16)
def _split(text: str) -> tuple[Word, ...]:
    return tuple([Word(_key(match[0]), *match.span()) for match in _WORD.finditer(text)])


def is_mark(key: str) -> bool:
    return not (key.isalnum() or any(map(str.isalnum, key)))


def plain_words(text: str) -> list[str]:
    """The keys of the words alone, without punctuation."""
    if text.isascii():
        return [key for key in _ASCII_RUN.findall(text.lower()) if key.strip("_")]
    return [key for key in map(_key, _WORD.findall(text)) if not is_mark(key)]


def content_stems(text: str) -> set[str]:
    return {stem(word) for word in plain_words(text) if word not in FUNCTION_WORDS}


def roots(word: str) -> set[str]:
    """Two forms of one word have a root in common."""
    return {stem(word), stem(IRREGULAR_FORMS.get(word, word))}


def stem(word: str) -> str:
    return word if len(word) > LONGEST_WORD else _stem(word)


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
