"""Strings that are right only when whole: numbers, ids, addresses and placeholders."""

from typing import NamedTuple

import regex

from cgm_core.text.words import LETTER, RUN

_KINDS = {
    "URL": r"(?:https?://|www\.)\S*[^\s.,;:!?)\]>\"'*`]",
    "e-mail address": r"(?<![\w.+-])[\w.+-]++(?:'[\w.+-]++)?@[\w-]++(?:\.[\w-]++)+",
    "host or file name": r"(?<![\w.-])(?:[\w-]++\.){1,6}[a-z]{2,4}\b(?:/\S*\w)?",
    "path": r"(?<!\S)(?:~?(?:/[\w.-]*\w){2,}|[A-Z]:(?:\\[\w.-]*\w)+)",
    "placeholder": (
        r"\[\w[\w :.-]{0,40}\]|<\w[\w:.-]{0,40}>|<[A-Z][A-Z ]{0,40}>"
        r"|\{{1,3} ?\w[\w:.-]{0,40} ?\}{1,3}"
    ),
    "IBAN": r"\b[A-Z]{2}\d\d(?: [A-Z\d]{4}){2,7}(?: \d{1,3})?\b",
    "postcode": r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b",
    "phone number": (
        r"(?<!\w)(?:\+\d{1,3}(?: \(0\)\d{1,4})?|\(\d{2,5}\)|0\d{1,4}|\d{3,5}(?= \d{3}))"
        r"(?: \d{2,8}(?:-\d{2,8})*)+(?!\w)"
    ),
    "code in groups": r"(?<![\w.,:/-])[A-Z]*\d[A-Z\d]*+(?: [A-Z]*\d[A-Z\d]*+){2,}(?![\w:/-]|\.\d)",
    "code": r"(?<![\w-])[A-Z]{2,}(?:-[A-Z]{2,})+(?![\w-])",
    "negated word": r"\b[Nn]on-\p{L}+",
    "id or amount": (
        rf"(?:(?<!\S)[-+−])?\p{{Sc}}?(?<!{LETTER})(?=[A-Za-z./-]{{0,80}}[\d_])"
        rf"{RUN}(?:(?!\.[A-Z][a-z]+\b)[./:-]{RUN}|(?<=\d)(?:,\d{{2,3}}| 000)\b)*"
        r"(?:[%\p{Sc}]| (?:thousand|million|billion)\b)?"
    ),
}
_ANY_KIND = "|".join(f"(?:{pattern})" for pattern in _KINDS.values())
# No literal begins in plain words, and to pass over them is far quicker than to try every kind.
_LITERAL = regex.compile(rf"(?P<prose>(?:[A-Za-z]{{0,30}}+[.,?!]?\s)++)|{_ANY_KIND}", regex.V1)


class Literal(NamedTuple):
    key: str
    start: int
    end: int


def find_literals(text: str) -> list[Literal]:
    matches = _LITERAL.finditer(text)
    return [Literal(_key(match[0]), *match.span()) for match in matches if not match["prose"]]


def literal_keys(text: str) -> set[str]:
    return {literal.key for literal in find_literals(text)}


def without_literals(text: str) -> str:
    return _LITERAL.sub(lambda match: match["prose"] or " ", text)


def _key(literal: str) -> str:
    """Case can matter only where it is mixed."""
    return literal.lower() if literal.isupper() else literal
