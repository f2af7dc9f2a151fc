"""Payment card numbers."""

from collections.abc import Iterator

import regex
from stdnum import luhn

from cgm_core.privacy.spans import Span

# How far before a number the word "card" still names it, in characters.
LABEL_REACH = 40

_GAP = r"(?:\s{1,2}|\s?[\p{Pd}.]\s?)"
# Each is tried alone: 16 digits and a security code also read as 19 digits.
_LAYOUTS = [
    regex.compile(rf"(?<![\dA-Za-z]){layout}(?![\dA-Za-z])")
    for layout in (
        r"(?<!\d\.)\d{13,19}(?!\.\d)",
        rf"\d{{4}}(?:{_GAP}\d{{4}}){{2}}{_GAP}\d{{3,4}}",
        rf"\d{{4}}(?:{_GAP}\d{{4}}){{3}}{_GAP}\d{{3}}",
        rf"\d{{4}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}",
        rf"\d{{8}}{_GAP}\d{{8}}",
    )
]
_MANY_DIGITS = regex.compile(r"\d(?:\W{0,3}\d){12}")
_LABEL = regex.compile(r"(?i)\b(?:card|visa|mastercard|amex|cc)(?:\b|_)")
_ISSUERS = "23456"


def find_cards(text: str, question: str = "") -> Iterator[Span]:
    """A number that passes Luhn's check, or is called a card: a mistyped one is secret too."""
    if not _MANY_DIGITS.search(text):
        return
    is_asked = bool(_LABEL.search(question))
    for layout in _LAYOUTS:
        for match in layout.finditer(text, overlapped=True):
            digits = "".join(str(int(each)) for each in match[0] if each.isdecimal())
            is_named = _LABEL.search(text, max(match.start() - LABEL_REACH, 0), match.start())
            if is_asked or is_named or (digits[0] in _ISSUERS and luhn.is_valid(digits)):
                yield match.span()
