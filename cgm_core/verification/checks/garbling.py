"""A rewrite is not empty, does not loop, and cuts no word. Other wording is the verifier's."""

from collections.abc import Iterator

from cgm_core.text import english
from cgm_core.text.words import plain_words
from cgm_core.verification.checks.change import Change, Seam

LONGEST_LOOP = 12


def empty(change: Change) -> Iterator[str]:
    if not plain_words(change.rewrite):
        yield ""


def looped(change: Change) -> Iterator[str]:
    """A stutter that the dialogue does not have: a phrase twice, or a word thrice."""
    if new := _stutters(plain_words(change.rewrite)):
        said = f" {' '.join(change.said_words)} "
        yield from (phrase for phrase, run in new.items() if f" {run} " not in said)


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


def _lacks_verb(seam: Seam) -> bool:
    verbs = english.AUXILIARIES.intersection(seam.added)
    return not verbs and not english.NEGATION.search(seam.edit.insert)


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
