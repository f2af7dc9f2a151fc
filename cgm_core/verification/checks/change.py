"""What every check looks at."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from cgm_core.text.edits import find_edits
from cgm_core.text.words import plain_words, split_words
from schemas import Edit, Example

# Of each end of an utterance: far more than a model reads, far less than a pasted file may hold.
CHARACTERS_READ = 50_000


class Seam(NamedTuple):
    """An edit as words, with the word or mark on each side of it: "" at an end of the text."""

    edit: Edit
    before: str
    removed: list[str]
    added: list[str]
    after: str


@dataclass(frozen=True)
class Change:
    """A turn and a candidate for its rewrite, with what several checks need worked out once."""

    example: Example
    rewrite: str

    @property
    def text(self) -> str:
        return self.example.text

    @cached_property
    def history(self) -> tuple[str, ...]:
        return tuple(map(_ends, self.example.history))

    @cached_property
    def said(self) -> str:
        return "\n".join((*self.history, self.text))

    @cached_property
    def said_words(self) -> list[str]:
        return plain_words(self.said)

    @cached_property
    def edits(self) -> tuple[Edit, ...]:
        return find_edits(self.text, self.rewrite)

    @cached_property
    def seams(self) -> list[Seam]:
        words = split_words(self.text)
        starts, ends = [word.start for word in words], [word.end for word in words]
        keys = ["", *(word.key for word in words), ""]
        return [
            Seam(
                edit,
                before=keys[bisect_right(ends, edit.start)],
                removed=plain_words(self.text[edit.start : edit.end]),
                added=plain_words(edit.insert),
                after=keys[bisect_left(starts, edit.end) + 1],
            )
            for edit in self.edits
        ]

    def touching(self, start: int, end: int) -> Iterator[Edit]:
        """The edits that take from `text[start:end]`, or put something inside it."""
        return (edit for edit in self.edits if edit.start < end and start < edit.end)


def _ends(utterance: str) -> str:
    if len(utterance) <= 2 * CHARACTERS_READ:
        return utterance
    # The cuts fall between words, as half an id must not count as said.
    start = utterance[:CHARACTERS_READ].rpartition(" ")[0]
    end = utterance[-CHARACTERS_READ:].partition(" ")[2]
    return f"{start}\n{end}"
