"""How an LLM's answer is read: as edits in JSON, or as the whole rewrite in plain text."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import regex
from pydantic import BaseModel


class Replacement(BaseModel):
    find: str
    replace: str


class Replacements(BaseModel):
    edits: list[Replacement]


def _object(**properties: Any) -> dict[str, Any]:
    """OpenAI's strict mode wants every field required, and no others allowed."""
    closed = {"required": list(properties), "additionalProperties": False}
    return {"type": "object", "properties": properties, **closed}


# Written out, since not every server follows the references in a schema that pydantic makes.
_EDIT = _object(find={"type": "string"}, replace={"type": "string"})
RESPONSE_FORMAT = {
    "type": "json_schema",
    "json_schema": {
        "name": "edits",
        "strict": True,
        "schema": _object(edits={"type": "array", "items": _EDIT}),
    },
}

_WRAPPED = regex.compile(r'(?|```\w*\n(.*)\n```|"(.*)"|“(.*)”)', regex.DOTALL)
_OPENS_JSON = regex.compile(r'(```\w*\s*)?(\{|\[\s*[{\]])|.*"edits"\s*:', regex.DOTALL)
# Other scripts are written without spaces, or join their particles to words.
_LETTER = r"[\p{Latin}\p{Greek}\p{Cyrillic}\d]"
_EDGE_OF_A_WORD = rf"(?!(?<={_LETTER}){_LETTER})"


class Spoken(NamedTuple):
    thoughts: str
    answer: str | None  # None where the thoughts never end


def split_thoughts(content: str, text: str) -> Spoken:
    """A chat template may open `<think>` itself. Tags that the turn has are the turn's."""
    if "</think>" in content and "</think>" not in text:
        thoughts, _, answer = content.partition("</think>")
        return Spoken(thoughts.replace("<think>", "").strip(), answer.strip())
    if content.lstrip().startswith("<think>") and not text.lstrip().startswith("<think>"):
        return Spoken(content, None)
    return Spoken("", content.strip())


def edits_in(answer: str) -> list[Replacement] | None:
    fenced = answer.startswith("```") and _WRAPPED.fullmatch(answer)
    with suppress(ValueError):
        return Replacements.model_validate(json.loads(fenced[1] if fenced else answer)).edits
    return None


def edited(answer: str, text: str) -> str | None:
    """The rewrite in an answer to a request for edits; None if they cannot be made in `text`."""
    if (edits := edits_in(answer)) is not None:
        return _apply(edits, text)
    # A router may pass a request to a provider that ignores the schema.
    return None if _OPENS_JSON.match(answer) else unwrapped(answer, text)


def unwrapped(answer: str, text: str) -> str:
    """A plain answer, without quotes or a code fence that the turn did not have."""
    wrapped = _WRAPPED.fullmatch(answer)
    if not wrapped or text.lstrip().startswith(answer[0]):
        return answer
    with suppress(ValueError):
        return str(json.loads(answer))
    return str(wrapped[1])


def _apply(edits: list[Replacement], text: str) -> str | None:
    """Each edit takes the first whole words of `text` that match, and that no other has taken."""
    places: dict[tuple[int, int], str] = {}
    for edit in edits:
        pattern = _EDGE_OF_A_WORD + regex.escape(edit.find) + _EDGE_OF_A_WORD
        spans = (match.span() for match in regex.finditer(pattern, text))
        free = (s for s in spans if all(s[1] <= start or end <= s[0] for start, end in places))
        if not edit.find or not (span := next(free, None)):
            return None
        places[span] = edit.replace
    for (start, end), words in sorted(places.items(), reverse=True):
        text = text[:start] + words + text[end:]
    return text
