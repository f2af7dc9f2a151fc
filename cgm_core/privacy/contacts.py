"""E-mail addresses and phone numbers."""

import sys
from collections.abc import Iterator

import phonenumbers
import regex
from phonenumbers import Leniency, PhoneNumberMatch, PhoneNumberMatcher

from cgm_core.privacy.spans import Span
from cgm_core.text.words import UNSPACED

# Where a number that has no country code is looked for.
REGIONS = ("US", "GB", "AU", "IN")
# With fewer, dates and amounts pass for phone numbers.
FEWEST_DIGITS = 9

_LETTER = rf"[\w--[{UNSPACED}]]"
_EMAIL = regex.compile(
    rf"(?<![{_LETTER}.+%-])(?:[{_LETTER}.+-]|%(?!40))++(?:'[{_LETTER}.+-]++)?(?:@|%40)"
    rf"(?:[{_LETTER}-]++\.)+[\p{{L}}&&{_LETTER}]{{2,}}"
    r"|(?<![\w.+-])[\w.+-]++ ?[(\[]at[)\]] ?(?:[\w-]++(?:\.| ?[(\[]dot[)\]] ?))+\p{L}{2,}",
    regex.V1,
)
_NUMBER = regex.compile(r"(?<![A-Za-z\d])\+?\(?\d(?:[\p{Zs}\p{Pd}()./]{0,3}\d){6,}+")
_PHONE = r"(?:(?:tele|cell)?phone|mobile|cell|tel|fax|whatsapp|call|text|reach|my number)"
_LABEL = regex.compile(rf"(?i)(?<=\b{_PHONE}\b[^\d.?!\n]{{0,24}})")
_QUESTION = regex.compile(r"(?i)\b(?:(?:tele)?phone|mobile|cell|contact|callback|best) number")
_OTHER_LABEL = regex.compile(
    r"(?i)(?<=\b(?:order|ticket|invoice|tracking|booking|reference|case|isbn)"
    r"(?:[ _](?:id|number|no\.?))?(?: is)?\W{0,4})"
)
_LATIN = regex.compile(r"[A-Za-z]")
_TIME = regex.compile(r"1\d{9}\Z|\d{4}([./-])\d\d?\1\d\d?\b|\d\d?([./-])\d\d?\2\d{4}\b")
_USUAL_LAYOUT = regex.compile(r"\+.*|\(?0[^.]*|(?:1\W)?\(?\d{3}\W{1,2}\d{3}\W\d{4}")


def find_emails(text: str) -> Iterator[Span]:
    if any(sign in text for sign in ("@", "%40", "at)", "at]")):
        yield from (match.span() for match in _EMAIL.finditer(text))


def find_phones(text: str, question: str = "") -> Iterator[Span]:
    # libphonenumber is slow, so it sees only the runs of digits.
    for run in _NUMBER.finditer(text):
        start = run.start()
        if _OTHER_LABEL.match(text, start) or _TIME.match(run[0]):
            continue
        if _LABEL.match(text, start) or _QUESTION.search(question) or _lacks_only_a_plus(run[0]):
            yield run.span()
        elif not _LATIN.match(text, run.end()):
            for region in REGIONS:
                found = PhoneNumberMatcher(run[0], region, Leniency.POSSIBLE, sys.maxsize)
                yield from ((start + m.start, start + m.end) for m in found if _is_likely(m))


def _is_likely(match: PhoneNumberMatch) -> bool:
    written = match.raw_string
    if sum(map(str.isdecimal, written)) < FEWEST_DIGITS:
        return False
    # Other dotted numbers are decimals, versions and IP addresses.
    is_valid = "." not in written and phonenumbers.is_valid_number(match.number)
    return is_valid or bool(_USUAL_LAYOUT.fullmatch(written))


def _lacks_only_a_plus(number: str) -> bool:
    """As messaging services write them."""
    if not (number.isdecimal() and 11 <= len(number) <= 13):
        return False
    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(f"+{number}"))
    except phonenumbers.NumberParseException:
        return False
