"""Words as edits and the faithfulness rule count them."""

from typing import NamedTuple

import regex

FUNCTION_WORDS = frozenset(
    """a an the this that these those some any other another else each both one ones
    of for to in on at by with about from as into during after before between besides aside than
    and or also there s d ll m re ve
    i me my we us our you your it its he him his she her they them their
    who whom whose what which when where why how
    am is are was were be been being do does did have has had will would can could should
    """.split()  # noqa: SIM905
)

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"
_LETTER = rf"[[\p{{L}}\p{{N}}_]--[{_UNSPACED}]]"
_RUN = rf"{_LETTER}(?:{_LETTER}|\p{{M}})*"

# Emoji and invisible characters match nothing here, so no edit ever touches them.
_WORD = regex.compile(rf"[{_UNSPACED}]|{_RUN}|[\p{{P}}\p{{Sc}}\p{{Sm}}`^]", regex.V1)

# Strings that are right only when whole.
_LITERAL = regex.compile(
    rf"""
      (?:https?://|www\.)\S*[^\s.,;:!?)\]>"']                  # URL
    | (?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]++)+              # e-mail address
    | \[\w[\w -]{{0,30}}\] | <\w{{1,30}}> | \{{+\w{{1,30}}\}}+  # placeholder
    | (?<!\w)\+?(?:\(\d{{2,5}}\)\ ?|\d{{3,5}}\ )\d{{3,8}}(?:[ -]\d{{3,8}})*(?!\w)  # phone number
    | (?<!{_LETTER})(?=[\w./:-]{{0,80}}?[\d_]){_RUN}(?:[./:-]{_RUN}|(?<=\d),\d{{3}})*  # id, number
    """,
    regex.V1 | regex.VERBOSE,
)
_IDENTIFYING = regex.compile(r"[\d_@\[<{]|//|www\.")


class Word(NamedTuple):
    key: str
    start: int
    end: int


def _key(word: str) -> str:
    return word.casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")


def split_words(text: str) -> list[Word]:
    """Words and punctuation marks, each with its place and a key that ignores case."""
    return [Word(_key(match[0]), *match.span()) for match in _WORD.finditer(text)]


def is_mark(key: str) -> bool:
    return not any(character.isalnum() for character in key)


def plain_words(text: str) -> list[str]:
    """The keys of the words alone, without punctuation."""
    return [word.key for word in split_words(text) if not is_mark(word.key)]


def split_literals(text: str) -> tuple[list[str], str]:
    """The numbers, ids, URLs, addresses and placeholders in `text`, and the text without them."""
    literals: list[str] = []

    def take(match: regex.Match[str]) -> str:
        if not _IDENTIFYING.search(match[0]):
            return match[0]
        literals.append(_key(match[0]))
        return " "

    return literals, _LITERAL.sub(take, text)
