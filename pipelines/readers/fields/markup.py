"""What was said, without the HTML around it."""

import re
from html.parser import HTMLParser

_BLOCKS = "p|div|br|ul|ol|li|blockquote|pre|table|tr|td|th|h[1-6]|hr|html|body"
_TAG = re.compile(rf"</?({_BLOCKS}|a|b|i|u|em|strong|span|img)(\s[^<>]*)?/?>", re.IGNORECASE)
_OPENING = re.compile(rf"\s*<(!doctype|{_BLOCKS}|span)[\s/>]", re.IGNORECASE)
_BREAKS = frozenset(_BLOCKS.split("|"))
_UNSEEN = frozenset({"script", "style", "title"})


def has_tags(text: str) -> bool:
    return bool(_TAG.search(text))


def is_document(text: str) -> bool:
    """Markup from its start to its end, unlike a message that only mentions a tag."""
    return bool(_OPENING.match(text)) and text.rstrip().endswith(">")


def text_of_html(markup: str) -> str:
    """A line for each paragraph."""
    parser = _TextParser()
    # The parser raises at some `<![` sections, such as those that Outlook writes.
    parser.feed(markup.replace("<![", "<! ["))
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.seen).split("\n"))
    return "\n".join(filter(None, lines))


class _TextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.seen: list[str] = []
        self._is_hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._is_hidden = tag in _UNSEEN
        self.seen.append("\n" * (tag in _BREAKS))

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        self.seen.append("\n" * (tag in _BREAKS))

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.seen.append(data)
