"""A rewrite reads as a sentence: nothing in it is cut, left hanging or said twice."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import regex

from cgm_core.text import english
from cgm_core.text.checks.change import Change, Seam
from cgm_core.text.words import plain_words, split_words

LONGEST_LOOP = 12

_BEFORE_A_NOUN = english.ARTICLES | english.POSSESSIVES
_CLOSING = {"", *".,;!?)"}


def empty(change: Change) -> Iterator[str]:
    if not plain_words(change.rewrite):
        yield ""


def looped(change: Change) -> Iterator[str]:
    """A stutter that the dialogue does not have: a phrase twice, or a word thrice."""
    if new := _stutters(plain_words(change.rewrite)):
        said = f" {' '.join(change.said_words)} "
        yield from (phrase for phrase, run in new.items() if f" {run} " not in said)


def repeated(change: Change) -> Iterator[str]:
    """A word that an edit doubles, or a pair of words that one edit says thrice."""
    for seam in change.seams:
        inserted = [seam.edit.insert[start:end] for _, start, end in split_words(seam.edit.insert)]
        for left, right in pairwise((seam.before, *inserted, seam.after)):
            pair = left.casefold(), right.casefold()
            doubled = pair[0] == pair[1] and left.isalpha() and left.isascii()
            if pair[0] in _BEFORE_A_NOUN:
                # A capital starts a name, as in "the A-Team".
                doubled = right in _BEFORE_A_NOUN
            if doubled and pair not in pairwise(change.said_words):
                yield " ".join(pair)
        pairs = Counter(pairwise(w for w in seam.added if w not in english.FUNCTION_WORDS))
        yield from (" ".join(pair) for pair, count in pairs.items() if count >= 3)


def cut(change: Change) -> Iterator[str]:
    """A word or a contraction that lost a part, or "it's" that lost its verb."""
    for match in english.CONTRACTION.finditer(change.text):
        if any(edit.start == edit.end for edit in change.touching(*match.span())):
            yield match[0]
    stumps = english.STUMP.findall(change.rewrite)
    yield from (stump for stump in stumps if stump not in english.STUMP.findall(change.said))
    known = set(change.said_words) | english.FUNCTION_WORDS | english.LINKING_WORDS
    for seam in change.seams:
        # The stemmer takes "servic" and "batteri" for forms of their words.
        unsaid = (word for word in seam.added if word not in known and len(word) > 3)
        yield from (w for w in unsaid if w + "e" in known or (w[-1] == "i" and w + "es" in known))
        for pronoun in english.PRONOUN_AND_VERB.finditer(change.text, seam.edit.start):
            if pronoun.end() <= seam.edit.end and _lacks_verb(seam):
                yield pronoun[0]


def dangling(change: Change) -> Iterator[str]:
    """An insert's last word, where that needs more and no more comes."""
    for seam in change.seams:
        if not seam.added:
            continue
        last = seam.edit.insert.rstrip(" .,;!?").split()[-1].casefold()
        closed = seam.after in _CLOSING or seam.edit.insert.rstrip()[-1] in _CLOSING
        if last in _BEFORE_A_NOUN | english.CONJUNCTIONS:
            hangs = closed or (last in _BEFORE_A_NOUN and seam.after in english.NO_NOUN)
        else:
            # A clause may end on a preposition: "the town that it is in".
            hangs = last in english.PREPOSITIONS and closed and _lacks_verb(seam)
        if hangs and last not in seam.removed and not _ended_so(change, seam.added[-2:]):
            yield last


def _lacks_verb(seam: Seam) -> bool:
    verbs = english.AUXILIARIES.intersection(seam.added)
    return not verbs and not english.NEGATION.search(seam.edit.insert)


def _ended_so(change: Change, words: list[str]) -> bool:
    """Whether a clause of the dialogue ends alike, as "plan A" and "looking for" may."""
    ending = r"\W+".join(map(regex.escape, words))
    return bool(regex.search(rf"(?im)\b{ending} *(?:[.,;:!?)]|$)", change.said))


def _stutters(words: list[str]) -> dict[str, str]:
    """Each phrase that is said over, and the run that it makes."""
    found = {}
    for size in range(1, LONGEST_LOOP + 1):
        repeats = 3 if size == 1 else 2
        for start in range(len(words) - size * repeats + 1):
            phrase = words[start : start + size]
            if words[start : start + size * repeats] == phrase * repeats:
                found[" ".join(phrase)] = " ".join(phrase * repeats)
    return found
