"""Personal data replaced by placeholders, in texts and in JSON values."""

import json
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, NamedTuple

import regex
from pydantic_core import from_json

from cgm_core.privacy.accounts import find_accounts
from cgm_core.privacy.cards import find_cards
from cgm_core.privacy.contacts import find_emails, find_phones
from cgm_core.privacy.keys import find_keys
from cgm_core.privacy.passwords import find_passwords
from cgm_core.privacy.spans import merged

# A shorter value of a field, such as 0 or "no", would be replaced all over its dialogue.
SHORTEST_VALUE = 3

# Each value that was found, and its placeholder.
Found = Mapping[str, str]

_WORD_BREAK = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|[\W_]+")
_NUMBER = r"(?: (?:number|num|no))"
_FIELDS = {
    placeholder: regex.compile(rf"(?:^| )(?:{names})$")
    for placeholder, names in {
        "[PASSWORD]": r"password|passwd|pwd|passcode|passphrase|pin|pin code|cvv|cvc|otp",
        "[KEY]": r"(?:api|secret|private|access) ?key|secret|authorization"
        r"|(?:api|access|auth|refresh|session|bearer) token",
        "[CARD]": rf"(?:card|cc){_NUMBER}",
        "[ACCOUNT]": rf"(?:account|acct|routing){_NUMBER}|iban|ssn|sort code",
        "[PHONE]": rf"(?:phone|telephone|mobile|tel|fax|msisdn){_NUMBER}?",
    }.items()
}


class Finding(NamedTuple):
    start: int
    end: int
    placeholder: str


@lru_cache(maxsize=4096)
def find_personal(text: str, question: str = "") -> tuple[Finding, ...]:
    """They may overlap. The surer kinds come first."""
    kinds = {
        "[KEY]": find_keys(text),
        "[CARD]": find_cards(text, question),
        "[EMAIL]": find_emails(text),
        "[ACCOUNT]": find_accounts(text, question),
        "[PHONE]": find_phones(text, question),
        "[PASSWORD]": find_passwords(text, question),
    }
    return tuple(Finding(*span, kind) for kind, spans in kinds.items() for span in spans)


def values_in(value: Any, question: str = "") -> dict[str, str]:
    """What a text or a JSON value holds, so that it can be replaced wherever it is repeated."""
    found: dict[str, str] = {}

    def note(text: str, field: str) -> str:
        for start, end, placeholder in _in_field(text, field) or find_personal(text, question):
            found.setdefault(text[start:end], placeholder)
        return text

    _mapped(value, note)
    return found


def redact(value: Any, known: Found | None = None) -> Any:
    """A text or a JSON value, without what is found in it and without the `known` values."""
    return _mapped(value, partial(_redacted, known=known or {}))


def _redacted(text: str, field: str, known: Found) -> str:
    findings = [*(_in_field(text, field) or find_personal(text))]
    for value, placeholder in known.items():
        if value in text:
            whole = rf"(?<![A-Za-z\d]){regex.escape(value)}(?![A-Za-z\d])"
            findings += (
                Finding(m.start(), m.end(), placeholder) for m in regex.finditer(whole, text)
            )
    placeholders = {start: placeholder for start, _, placeholder in reversed(findings)}
    pieces: list[str] = []
    position = 0
    for start, end in merged(finding[:2] for finding in findings):
        pieces += text[position:start], placeholders[start]
        position = end
    return "".join([*pieces, text[position:]])


def _in_field(text: str, field: str) -> tuple[Finding, ...]:
    """A field's name, such as `customer_phone`, can mark its whole value."""
    placeholder = _placeholder_of(field)
    is_number = placeholder in ("[CARD]", "[ACCOUNT]", "[PHONE]")
    if (
        not placeholder
        or len(text) < SHORTEST_VALUE
        or (is_number and not regex.search(r"\d", text))
    ):
        return ()
    return (Finding(0, len(text), placeholder),)


@lru_cache(maxsize=4096)
def _placeholder_of(field: str) -> str | None:
    name = _WORD_BREAK.sub(" ", field).strip().lower()
    return next((kind for kind, names in _FIELDS.items() if names.search(name)), None)


def _mapped(value: Any, change: Callable[[str, str], str], field: str = "") -> Any:
    """`change` sees each string, key and whole number, with the name of the field that holds it."""
    if isinstance(value, dict):
        changed: dict[str, Any] = {}
        for key, inner in value.items():
            name = change(key, "")
            name = f"{name} {len(changed)}" if name in changed else name
            changed[name] = _mapped(inner, change, key)
        return changed
    if isinstance(value, list):
        return [_mapped(inner, change, field) for inner in value]
    if isinstance(value, str):
        if (held := _json_in(value)) is None:
            return change(value, field)
        # As a tool's arguments are. In their text, an escape such as \n would hide a word's start.
        made = _mapped(held, change, field)
        return value if made == held else json.dumps(made, ensure_ascii=False)
    if type(value) is int or (type(value) is float and value.is_integer()):
        digits = str(int(value))
        return value if (made := change(digits, field)) == digits else made
    return value


def _json_in(text: str) -> Any:
    if not text.startswith(("{", "[")):
        return None
    try:
        return from_json(text)
    except ValueError:
        return None
