"""The stretches of a real message that a model reads, and edits to those as edits to the whole."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import regex

from cgm_core.text.english import POINTING_WORD, SIGN_OFF
from cgm_core.text.words import SENTENCE
from schemas import Edit

Span = tuple[int, int]

MOST_WORDS_READ_WHOLE = 56
OPENING_WORDS = 36
# Reading stops here, so a message of any size costs the same.
CHARACTERS_READ = 20_000

_ASIDE = regex.compile(
    r"\A(?:\s*+\.?@\w++(?![.@-]\w)[,:]?)++"  # whom it addresses
    r"|https?://\S*[^\s.,;:!?)\]>\"'*`]"
    r"|(?<!\S)(?:[\^*~/][A-Z][A-Za-z]{0,11}|@\w++|\(?[1-4]/[2-4]\))\s*+\Z"  # initials, or "(1/2)"
    r"|(?<=[.!?)\n] ?)[-–—] ?[A-Z][A-Za-z]{0,11}\s*+\Z"
    rf"|{SIGN_OFF}\s*+\Z"
)
_WORD = regex.compile(r"\S+")


@dataclass(frozen=True)
class Focus:
    whole: str
    spans: tuple[Span, ...]

    @classmethod
    def on_all(cls, text: str) -> "Focus":
        return cls(text, ((0, len(text)),))

    @classmethod
    def on_request(cls, text: str) -> "Focus":
        """Without handles, links and signatures; of a long turn, the sentences that matter."""
        spans = _spoken_spans(text[:CHARACTERS_READ])
        if sum(_words_in(text, span) for span in spans) > MOST_WORDS_READ_WHOLE:
            spans = _opening_and_pointer(text, spans)
        return cls(text, tuple(_joined(text, spans)))

    @property
    def text(self) -> str:
        return " ".join(self.whole[start:end] for start, end in self.spans)

    def widen(self, edits: Iterable[Edit]) -> tuple[Edit, ...]:
        """Edits to `text` as edits to the whole. What lies between the spans is never touched."""
        widened = []
        for edit in edits:
            insert, offset = edit.insert, 0
            for start, end in self.spans:
                first, last = max(edit.start - offset, 0), min(edit.end - offset, end - start)
                if first < last or (first == last and insert):
                    widened.append(Edit(start + first, start + last, insert))
                    insert = ""
                offset += end - start + 1
        return tuple(widened)

    def narrow(self, edits: Sequence[Edit]) -> Iterator[Edit]:
        """Those edits to the whole that lie in a span, as edits to `text`."""
        offset = 0
        for start, end in self.spans:
            for edit in edits:
                if start <= edit.start and edit.end <= end:
                    yield Edit(edit.start - start + offset, edit.end - start + offset, edit.insert)
            offset += end - start + 1


def spoken(text: str) -> str:
    """`text` without its handles, links and signature."""
    return Focus(text, tuple(_spoken_spans(text[:CHARACTERS_READ]))).text


def _spoken_spans(text: str) -> list[Span]:
    cuts = [0, *(place for aside in _ASIDE.finditer(text) for place in aside.span()), len(text)]
    spans = []
    for start, end in zip(cuts[::2], cuts[1::2], strict=True):
        if (stretch := text[start:end]).strip():
            spans.append((end - len(stretch.lstrip()), start + len(stretch.rstrip())))
    return spans


def _opening_and_pointer(text: str, spans: list[Span]) -> list[Span]:
    """The opening says what a turn is about, and a request after pasted text comes last."""
    sentences = [
        sentence.span()
        for start, end in spans
        for sentence in SENTENCE.finditer(text, start, end)
        if not sentence[0].startswith("```")
    ] or spans
    chosen: list[Span] = []
    room = OPENING_WORDS
    while sentences and (not chosen or _words_in(text, sentences[0]) <= room):
        chosen.append(_first_words(text, sentences.pop(0), room))
        room -= _words_in(text, chosen[-1])
    pointing = [span for span in sentences if POINTING_WORD.search(text, *span)]
    room += MOST_WORDS_READ_WHOLE - OPENING_WORDS
    return chosen + [_first_words(text, span, room) for span in (pointing or sentences)[-1:]]


def _joined(text: str, spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for start, end in spans:
        if joined and not text[joined[-1][1] : start].strip():
            start = joined.pop()[0]
        joined.append((start, end))
    return joined


def _words_in(text: str, span: Span) -> int:
    return len(_WORD.findall(text, *span))


def _first_words(text: str, span: Span, count: int) -> Span:
    return span[0], max(word.end() for word in islice(_WORD.finditer(text, *span), count))
