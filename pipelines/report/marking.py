"""Text cut into pieces for display: what an edit removed, what it added, and where that came from.

A piece is `[kind, text, edit, sources]`. `kind` is kept, removed or added; `edit` names the edit
that added the piece, and `sources` the edits that copied it.
"""

from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.english import UNSCORED_WORDS
from cgm_core.text.words import is_mark, plain_words, split_words
from schemas import Edit, Rewrite

Piece = list[Any]

_LONGEST_PIECE = 320
_MOST_PIECES = 60


class _Span(NamedTuple):
    start: int
    end: int
    edit: str


def shorten(text: str) -> str:
    half = _LONGEST_PIECE // 2
    return text if len(text) <= _LONGEST_PIECE + 20 else f"{text[:half]} […] {text[-half:]}"


def mark_changes(text: str, rewrite: str) -> list[Piece]:
    """`rewrite` as changes to `text`, or whole where they differ in more than edits can show."""
    edits = find_edits(text, rewrite)
    if _keys(apply_edits(text, edits)) != _keys(rewrite):
        return _pieces(rewrite, (), "", [])
    return _pieces(text, edits, "", [])


def mark_difference(rewrite: str, reference: str) -> list[Piece]:
    """`reference`, with what `rewrite` lacks as added and what it has besides as removed.

    Unlike an edit, a difference may be in punctuation alone, since exact match counts that.
    """
    ours, theirs = split_words(rewrite), split_words(reference)
    matcher = SequenceMatcher(None, _keys(rewrite), _keys(reference))
    pieces: list[Piece] = []
    position = 0
    for tag, i, j, k, m in matcher.get_opcodes():
        if tag == "equal":
            continue
        start = theirs[k].start if k < len(theirs) else len(reference)
        end = theirs[m - 1].end if k < m else start
        surplus = rewrite[ours[i].start : ours[j - 1].end] if i < j else ""
        pieces += [["kept", reference[position:start]], ["removed", surplus]]
        pieces.append(["added", reference[start:end]])
        position = end
    pieces.append(["kept", reference[position:]])
    return _bounded([[kind, shorten(text), "", []] for kind, text in pieces])


def _keys(text: str) -> list[str]:
    return [word.key for word in split_words(text)]


def mark_dialogue(turns: Sequence[Rewrite]) -> list[list[Piece]]:
    """The pieces of each turn. An edit is named by places, since a log may repeat an index."""
    said = [
        (t.text, t.edits) if t.status == "rewritten" and t.edits else (t.rewrite, ()) for t in turns
    ]
    sources: list[list[_Span]] = [[] for _ in turns]
    places: dict[int | None, int] = {}
    for place, (_, edits) in enumerate(said):
        for number, edit in enumerate(edits):
            if (source := places.get(edit.source_turn)) is not None:
                spans = _copied_spans(edit.insert, apply_edits(*said[source]))
                sources[source] += [_Span(*span, f"{place}.{number}") for span in spans]
        places[turns[place].turn_index] = place
    return [_pieces(*said[place], str(place), sources[place]) for place in range(len(turns))]


def _copied_spans(insert: str, source: str) -> Iterator[tuple[int, int]]:
    """The longest run of `insert`'s words in `source`, then runs with words that it lacks."""
    wanted = set(plain_words(insert))
    words = (word for word in split_words(source) if not is_mark(word.key))
    runs = [list(run) for held, run in groupby(words, lambda word: word.key in wanted) if held]
    runs.sort(key=lambda run: -sum(map(len, {word.key for word in run})))
    for place, run in enumerate(runs):
        found = wanted.intersection(word.key for word in run)
        # A stray "the" or "of" is no source, nor is a short word apart from the longest run.
        named = found - UNSCORED_WORDS
        if any(place == 0 or len(key) > 3 or not key.isascii() for key in named):
            wanted -= found
            yield run[0].start, run[-1].end


def _pieces(text: str, edits: Iterable[Edit], turn: str, sources: list[_Span]) -> list[Piece]:
    """`sources` are places in the text as it is after the edits."""
    pieces: list[Piece] = []
    offset = 0
    for kind, stretch, edit in _stretches(text, edits, turn):
        if kind == "removed":
            pieces.append([kind, shorten(stretch), edit, []])
            continue
        end = offset + len(stretch)
        cuts = {cut for span in sources for cut in (span.start, span.end) if offset < cut < end}
        for a, b in pairwise(sorted({offset, *cuts, end})):
            copied_by = [span.edit for span in sources if span.start <= a and b <= span.end]
            pieces.append([kind, shorten(stretch[a - offset : b - offset]), edit, copied_by])
        offset = end
    return _bounded(pieces)


def _bounded(pieces: list[Piece]) -> list[Piece]:
    pieces = [piece for piece in pieces if piece[1]]
    if len(pieces) > _MOST_PIECES:
        pieces[_MOST_PIECES:] = [["kept", " […]", "", []]]
    return pieces


def _stretches(text: str, edits: Iterable[Edit], turn: str) -> Iterator[tuple[str, str, str]]:
    position = 0
    for number, edit in enumerate(edits):
        yield "kept", text[position : edit.start], ""
        yield "removed", text[edit.start : edit.end], ""
        yield "added", edit.insert, turn and f"{turn}.{number}"
        position = edit.end
    yield "kept", text[position:], ""
