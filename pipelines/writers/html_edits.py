"""Edits of a text, made in the HTML that it was read from."""

import html
import re
from collections.abc import Sequence

from pipelines.readers.fields.markup import text_of_html
from schemas import Edit

_TOKEN = re.compile(
    r"(<(style|script|title)\b.*?</\2>|<!--.*?-->|<[/!a-zA-Z][^<>]*>)|&#?\w+;|\S", re.DOTALL | re.I
)


def edited_html(markup: str, text: str, edits: Sequence[Edit], rewrite: str) -> str:
    """The tags stay. If they cannot, the rewrite stands in plain paragraphs."""
    # Reading changes only the white space, so the other characters pair up.
    spans = [
        token.span()
        for token in _TOKEN.finditer(markup)
        if not token[1]
        for char in html.unescape(token[0])
        if not char.isspace()
    ]
    offsets = [offset for offset, char in enumerate(text) if not char.isspace()]
    if len(spans) == len(offsets):
        edited = _with_edits(markup, dict(zip(offsets, spans, strict=True)), edits)
        if text_of_html(edited).split() == rewrite.split():
            return edited
    return "".join(f"<p>{html.escape(line, quote=False)}</p>" for line in rewrite.split("\n"))


def _with_edits(markup: str, spans: dict[int, tuple[int, int]], edits: Sequence[Edit]) -> str:
    def place(offset: int, is_start: bool) -> int:
        after, before = spans.get(offset), spans.get(offset - 1)
        if after and (is_start or not before):
            return after[0]
        return before[1] if before else len(markup)

    for edit in reversed(edits):
        start = place(edit.start, is_start=edit.start < edit.end)
        end = max(start, place(edit.end, is_start=False))
        tags = "".join(token[1] or "" for token in _TOKEN.finditer(markup[start:end]))
        markup = markup[:start] + html.escape(edit.insert, quote=False) + tags + markup[end:]
    return markup
