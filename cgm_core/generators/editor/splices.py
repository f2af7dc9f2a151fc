"""An edit in the editor's terms: a place, words removed, and copied spans within small words."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

import regex

from cgm_core.generators.editor.reading import Reading, is_content, root
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.words import UNSPACED, Word, split_words, stem
from schemas import Edit

MOST_WORDS_REMOVED = 5
LONGEST_SPAN = 12
MOST_PHRASES = 128
# Copying less of an insert than this would teach a broken sentence.
LEAST_SHARE_COPIED = 0.6

_JOINS_LEFT = regex.compile(rf"[,.;:!?'’){UNSPACED}，。？！]")
_JOINS_RIGHT = regex.compile(rf"[({UNSPACED}，。？！]")

Span = tuple[int, int]  # the first and the last of the history's words


class Splice(NamedTuple):
    """`phrases` stand before, between and after the spans: "of _", "the _ 's"."""

    place: int  # before this word of the text
    removed: int
    spans: tuple[Span, ...]
    phrases: tuple[str, str, str]


class Target(NamedTuple):
    """A splice to learn. None is for what the editor cannot express."""

    place: int
    removed: int | None
    spans: tuple[list[Span], ...] | None  # each with all its occurrences
    phrases: tuple[str | None, str | None, str | None] = (None, None, None)


def spliced(reading: Reading, splices: Iterable[Splice]) -> str:
    """The text with the splices made. Of two that touch, the one given first is kept."""
    text, words = reading.example.text, reading.text.words
    edits: list[Edit] = []
    for splice in splices:
        removed = words[splice.place : splice.place + splice.removed]
        after = words[splice.place - 1].end if splice.place else 0
        start, end = (removed[0].start, removed[-1].end) if removed else (after, after)
        if any(start <= edit.end and edit.start <= end for edit in edits):
            continue
        first, second = [*(_copied(reading, span) for span in splice.spans), "", ""][:2]
        before, between, last = splice.phrases
        insert = _joined([before, first, between, second, last])
        if not start and text[:1].isupper():
            insert = insert[:1].upper() + insert[1:]
        left, right = text[start - 1 : start].strip(), text[end : end + 1].strip()
        padded = _joined([left, insert, right])
        edits.append(Edit(start, end, padded[len(left) : len(padded) - len(right)]))
    return apply_edits(text, sorted(edits, key=lambda edit: edit.start))


def _copied(reading: Reading, span: Span) -> str:
    """A capital that only began a sentence is not copied."""
    said, first, _ = reading.history[span[0]]
    copied = said.text[first.start : reading.history[span[1]].word.end]
    opens_sentence = said.text[: first.start].rstrip(" ")[-1:] in ".!?\n"
    is_common = any(s.text[w.start : w.end] == first.key for s, w, _ in reading.history)
    return first.key + copied[first.end - first.start :] if opens_sentence and is_common else copied


def _joined(parts: Iterable[str]) -> str:
    joined = ""
    for part in filter(None, parts):
        is_tight = not joined or _JOINS_LEFT.match(part) or _JOINS_RIGHT.match(joined[-1])
        joined += part if is_tight else f" {part}"
    return joined


def targets(reading: Reading, reference: str) -> list[Target]:
    """The splices that come nearest to making `reference`."""
    words = reading.text.words
    found = []
    for edit in find_edits(reading.example.text, reference):
        if edit.end > len(reading.text.text):
            continue
        place = sum(word.end <= edit.start for word in words)
        removed = sum(word.end <= edit.end for word in words) - place
        can_remove = removed <= MOST_WORDS_REMOVED
        found.append(Target(place, removed if can_remove else None, *_cover(reading, edit.insert)))
    return found


def _cover(
    reading: Reading, insert: str
) -> tuple[tuple[list[Span], ...] | None, tuple[str | None, str | None, str | None]]:
    """The one or two spans of the history that hold most of `insert`, and the phrases left over."""
    words = split_words(insert)
    content = [index for index, word in enumerate(words) if is_content(word.key)]
    if not content:
        return (), (_phrase(insert, words), "", "")

    runs = _shared_runs(reading, words)

    def held(choice: Sequence[Span]) -> tuple[int, int]:
        return sum(first <= i <= last for first, last in choice for i in content), -len(choice)

    choices = [[a] for a in runs] + [[a, b] for a in runs for b in runs if a[1] < b[0]]
    best = max(choices, key=held, default=[])
    if held(best)[0] < LEAST_SHARE_COPIED * len(content):
        return None, (None, None, None)
    gaps = words[: best[0][0]], words[best[0][1] + 1 : best[-1][0]], words[best[-1][1] + 1 :]
    before, between, after = (_phrase(insert, gap) for gap in gaps)
    return tuple(runs[run] for run in best), (before, between, after)


def _shared_runs(reading: Reading, words: list[Word]) -> dict[Span, list[Span]]:
    """Each run of `words` that the editor could copy, and where the history has it."""
    wanted = [stem(word.key) for word in words]
    said = [stem(entry.word.key) for entry in reading.history]
    runs: dict[Span, list[Span]] = {}
    for start, (_, _, opens, _, sentence, _) in enumerate(reading.table):
        for first in (i for i, key in enumerate(wanted) if opens and key == said[start]):
            has_new = False
            for size in range(min(LONGEST_SPAN, len(wanted) - first, len(said) - start)):
                _, _, _, closes, its_sentence, is_new = reading.table[start + size]
                if said[start + size] != wanted[first + size] or its_sentence != sentence:
                    break
                has_new |= is_new
                if closes and has_new:
                    runs.setdefault((first, first + size), []).append((start, start + size))
    return runs


def _phrase(insert: str, words: Sequence[Word]) -> str | None:
    if any(is_content(word.key) for word in words):
        return None
    written = insert[words[0].start : words[-1].end] if words else ""
    return regex.sub(r"\bi\b", "I", " ".join(written.lower().replace("’", "'").split()))


def common_phrases(pairs: Iterable[tuple[str, str]]) -> tuple[str, ...]:
    """The runs of small words that references most often add to their texts."""
    counts = Counter(
        _phrase(edit.insert, list(run))
        for text, reference in pairs
        for edit in find_edits(text, reference)
        for has_content, run in groupby(split_words(edit.insert), lambda w: is_content(w.key))
        if not has_content
    )
    return ("", *(phrase for phrase, _ in counts.most_common(MOST_PHRASES - 1) if phrase))


def wanted_words(reading: Reading, reference: str) -> list[bool]:
    """For each word of the history, whether the reference brings it in."""
    roots = {root(word.key) for word in split_words(reference)}
    return [is_new and root(word.key) in roots for _, word, is_new in reading.history]
