"""A rewrite as edits to the user's own string, so that all else in it survives."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import groupby, pairwise

from rapidfuzz.distance import Levenshtein

from cgm_core.text.words import Word, is_mark, plain_words, split_words
from schemas import Edit
from schemas.records import UtteranceType

_LONG_TURN_WORDS = 300
_HUGE_TURN_WORDS = 1000
_MOST_WORDS_CHANGED = 1000
# More than any one letter with its accents.
_SEAM_CHARACTERS = 32
_BROKEN_CHARACTER = "\N{REPLACEMENT CHARACTER}"


def find_edits(
    text: str, candidate: str, is_visible: Callable[[str], bool] = lambda word: True
) -> tuple[Edit, ...]:
    """The edits that give `text` the words of `candidate`.

    Case, spacing and punctuation alone make no edit. Words that the model could not see
    (`is_visible`) are never removed, since it could not have written them back.
    """
    old = [word for word in split_words(text) if is_visible(text[word.start : word.end])]
    new = split_words(candidate)
    edits = []
    for i, j, k, m in _differences([w.key for w in old], [w.key for w in new]):
        removed, added = old[i:j], new[k:m]
        if all(is_mark(word.key) for word in removed + added):
            continue
        if removed:
            edits.append(_replacement(text, removed, candidate, added))
        else:
            place = _insertion_place(text, old, i)
            edits.append(Edit(place, place, _spaced(text, place, place, candidate, added)))
    return tuple(edits)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    pieces, position = [], 0
    for edit in edits:
        pieces += [text[position : edit.start], edit.insert]
        position = edit.end
    return "".join(pieces) + text[position:]


def utterance_type(text: str, edits: Sequence[Edit]) -> UtteranceType:
    """A word replaced is anaphora, words only added are ellipsis, and no change is others."""
    if any(plain_words(text[edit.start : edit.end]) for edit in edits):
        return "anaphora"
    return "ellipsis" if edits else "others"


def _differences(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """Where `old[i:j]` became `new[k:m]`."""
    if max(len(old), len(new)) > _HUGE_TURN_WORDS:
        return _banded_differences(old, new)
    # The exact search is quadratic in repeats, as of a ruled line, so long turns may skip those.
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _LONG_TURN_WORDS)
    return ((i, j, k, m) for tag, i, j, k, m in matcher.get_opcodes() if tag != "equal")


def _banded_differences(old: list[str], new: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """In linear time. Texts that differ in very many words count as one replacement."""
    distance = Levenshtein.distance(old, new, score_cutoff=_MOST_WORDS_CHANGED)
    if distance > _MOST_WORDS_CHANGED:
        yield 0, len(old), 0, len(new)
        return
    steps = Levenshtein.opcodes(old, new, score_hint=distance)
    for is_equal, group in groupby(steps, lambda step: step.tag == "equal"):
        if not is_equal:
            run = list(group)
            yield run[0].src_start, run[-1].src_end, run[0].dest_start, run[-1].dest_end


def _insertion_place(text: str, words: list[Word], index: int) -> int:
    """Just after the word before, unless that ends a sentence on a line of its own."""
    if index == 0:
        return len(text) - len(text.lstrip())
    previous = words[index - 1]
    if (
        index < len(words)
        and is_mark(previous.key)
        and "\n" in text[previous.end : words[index].start]
    ):
        return words[index].start
    return previous.end


def _replacement(text: str, removed: list[Word], candidate: str, added: list[Word]) -> Edit:
    start, end = removed[0].start, removed[-1].end
    gaps = (text[a.end : b.start].strip() for a, b in pairwise(removed))
    unseen = "".join(f" {gap}" for gap in gaps if gap)
    if added:
        return Edit(start, end, _spaced(text, start, end, candidate, added, unseen))

    before, after = text[start - 1 : start], text[end : end + 1]
    if _would_fuse(text[:start] + unseen, after):
        return Edit(start, end, unseen + " ")
    if before.isspace() and not _would_fuse("a", after):
        start -= 1
    elif not before and after.isspace():
        end += 1
    return Edit(start, end, unseen)


def _spaced(
    text: str, start: int, end: int, candidate: str, added: list[Word], unseen: str = ""
) -> str:
    """The added words, with the candidate's spaces around them where `text` has none."""
    first, last = added[0].start, added[-1].end
    words = candidate[first : added[0].end]
    for previous, word in pairwise(added):
        # The text's own emoji stay where they are, so they must not come a second time.
        gap = candidate[previous.end : word.start]
        kept = "".join(c for c in gap if c.isspace() or not (c == _BROKEN_CHARACTER or c in text))
        words += (kept.replace("  ", " ") or " " * bool(gap)) + candidate[word.start : word.end]
    words += unseen

    before, after = text[start - 1 : start].strip(), text[end : end + 1].strip()
    lead = before and (candidate[first - 1 : first].isspace() or _would_fuse(text[:start], words))
    trail = after and (candidate[last : last + 1].isspace() or _would_fuse(words, after))
    return (" " if lead else "") + words + (" " if trail else "")


def _would_fuse(left: str, right: str) -> bool:
    """Whether one word would run across the seam."""
    left, right = left[-_SEAM_CHARACTERS:], right[:_SEAM_CHARACTERS]
    return any(word.start < len(left) < word.end for word in split_words(left + right))
