"""An earlier message as one line: its prose, its lists, and the item that a turn picks out."""

from functools import lru_cache
from typing import NamedTuple

import regex

from cgm_core.text.english import CARDINALS, LAST, LIST_POSITION, ORDINALS
from cgm_core.text.focus import spoken

WORDS_OF_CODE = 10
WORDS_OF_AN_ITEM = 10

_CODE = regex.compile(r"```\w*\n(.*?)(?:```|\Z)", regex.DOTALL)
_EMPHASIS = regex.compile(r"\*\*|^#{1,6} ", regex.MULTILINE)
_ITEM = regex.compile(r"(?:(?:(?i:step|option) )?(?P<number>\d\d?)[.):]|[-*•]) +(?P<item>.+)")
_ITEM_IN_A_LINE = regex.compile(r" (?=\d\d?[.)] \S)")
_TABLE_RULE = regex.compile(r"(?=.*\|)(?=.*-)[|:\s-]+")
_ITEM_TITLE = regex.compile(r"(.+?)(?:: | [-–—] |\. |[:.]?$)")


class Layout(NamedTuple):
    line: str
    prose: str  # the line, up to the first item
    items: dict[int, str]  # by their place in the message's main list, from 1


def digest(message: str, text: str | None = None) -> str:
    """Small models count badly, so an item that `text` names by its place stands for its list."""
    line, prose, items = _layout(message)
    if items and text and (position := LIST_POSITION.search(text)):
        place = _place(position["place"].lower(), max(items))
        if place in items:
            return f"{position[0].strip()}: {items[place]}. {prose}".rstrip()
    return line


def _place(word: str, last: int) -> int:
    for words in (ORDINALS, CARDINALS):
        if word in words:
            return words.index(word) + 1
    return last if word in LAST else int(word.rstrip("stndrh"))


@lru_cache(maxsize=4096)
def _layout(message: str) -> Layout:
    prose = _CODE.sub(lambda code: " ".join(code[1].split()[:WORDS_OF_CODE]), spoken(message))
    prose = _EMPHASIS.sub("", prose)
    if "\n" not in prose and len(_ITEM_IN_A_LINE.findall(prose)) > 1:
        prose = _ITEM_IN_A_LINE.sub("\n", prose)

    lines: list[str] = []
    numbered: dict[int, str] = {}
    unnumbered: list[str] = []
    in_table, opening = False, 0
    for line in filter(None, map(str.strip, prose.splitlines())):
        if _TABLE_RULE.fullmatch(line):
            in_table = True
            continue
        in_table = in_table and "|" in line
        if in_table or line.startswith("|"):
            cells = [cell.strip() for cell in line.split("|") if cell.strip()]
            line = ", ".join(cells)
            if in_table:
                unnumbered.append(_title(next((c for c in cells if not c.isdigit()), line)))
        elif item := _ITEM.fullmatch(line):
            line = item["item"]
            if item["number"]:
                numbered.setdefault(int(item["number"]), _title(line))
            else:
                unnumbered.append(_title(line))
        lines.append(line)
        opening += not (numbered or unnumbered)
    # A full stop keeps the lines apart, for the model and for cutting by sentences.
    ended = [line + "." * (not line.endswith(tuple(".!?:,;"))) for line in lines[:-1]]
    ended += lines[-1:]
    items = numbered or dict(enumerate(unnumbered, start=1))
    return Layout(" ".join(ended), " ".join(ended[:opening]), items)


def _title(item: str) -> str:
    title = _ITEM_TITLE.match(item)
    return " ".join((title[1] if title else item).split()[:WORDS_OF_AN_ITEM])
