"""Numbers of bank and customer accounts, and US social security numbers."""

from collections.abc import Iterator

import regex
from stdnum import iban
from stdnum.us import ssn

from cgm_core.privacy.spans import Span

_IBAN = regex.compile(r"(?i)(?<![a-z\d])[a-z]{2}[0-9]{2}(?:[ -]?(?P<place>[a-z0-9])){11,30}")
_SSN = regex.compile(r"(?<![\w-])[0-9]{3}-[0-9]{2}-[0-9]{4}(?![\w-])")
_KIND = r"(?:account|acct|a/c|iban|routing|sort code|ssn|social security)"
_NUMBER = (
    r"(?<![\w\p{Sc}.,-])(?!\d{4}-\d\d-\d\d\b)(?=(?:[A-Za-z -]{0,6}\d){5})"
    r"(?P<number>[A-Za-z-]{0,6}\d[A-Za-z\d]*+(?:[ -][A-Z]{0,4}\d[A-Za-z\d]*+)*+)(?![.,]\d)"
)
_LABELLED = regex.compile(
    rf"(?i:\b{_KIND}(?:[ _]?(?:number|num|no|id))?(?:['’]s| is| was)?)\W{{1,5}}{_NUMBER}"
)
_QUESTION = regex.compile(
    r"(?i)\b(?:(?:account|routing|social security) (?:number|no|id)|iban|sort code|ssn)\b"
)
_ANSWER = regex.compile(_NUMBER)
_DIGITS = regex.compile(r"\d\d")


def find_accounts(text: str, question: str = "") -> Iterator[Span]:
    if not _DIGITS.search(text):
        return
    for match in _IBAN.finditer(text, overlapped=True):
        # Its groups run on into the next words, so each end of a word is tried.
        for end in match.ends("place")[10:]:
            if not text[end : end + 1].isalnum() and iban.is_valid(text[match.start() : end]):
                yield match.start(), end
    yield from (match.span() for match in _SSN.finditer(text) if ssn.is_valid(match[0]))
    numbers = _ANSWER if _QUESTION.search(question) else _LABELLED
    yield from (match.span("number") for match in numbers.finditer(text))
