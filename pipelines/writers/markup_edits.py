"""Edits of a text, made in the product's markup that it was read from."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import get_args

from pipelines.readers.product import Product
from schemas import Edit
from schemas.records import Role


def edited_markup(
    markup: str, text: str, edits: Sequence[Edit], rewrite: str, product: Product
) -> str:
    """Mentions, links and citations stay. If they cannot, the rewrite stands without them."""
    escape = product.escape or str
    blocks = SequenceMatcher(None, text, markup, autojunk=False).get_matching_blocks()
    offsets = {block.a + i: block.b + i for block in blocks for i in range(block.size)}
    edited = markup
    for edit in reversed(edits):
        start = offsets.get(edit.start, len(markup))
        end = offsets.get(edit.end - 1, start - 1) + 1 if edit.end > edit.start else start
        edited = edited[:start] + escape(edit.insert) + edited[end:]
    read = product.plain_text
    is_right = read and any(read(edited, role) == rewrite for role in get_args(Role))
    return edited if is_right else escape(rewrite)
