"""A turn's `context`: the words of its history that say what it is about, each with a weight.

The numbers were chosen together, on the three sets of docs/search.md.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Set

import regex

from cgm_core.generators.editor.reading import root
from cgm_core.privacy import secrets_in
from cgm_core.text.focus import spoken
from cgm_core.text.literals import find_literals
from cgm_core.text.stop_words import STOP_WORDS
from cgm_core.text.words import LONGEST_WORD, plain_words, split_words, stem
from schemas import Example, Term

MOST_TERMS = 32
LEAST_WEIGHT = 0.02
RELEVANCE_WEIGHT = 0.4
SALIENCE_WEIGHT = 0.1
DECAY = 0.85  # for each utterance further back
OWN_SPEAKER = 2
# An utterance of up to this many words counts in full.
SHORT = 4

_NO_TERM = regex.compile(r"[\[<{]|https?:|www\.|.*@")


def find_context(
    example: Example,
    need: float,
    same_domain: float,
    relevance: Mapping[str, float],
    secrets: Set[str] = frozenset(),
) -> tuple[Term, ...]:
    """Those that the turn lacks, heaviest first. `example` is uncut; `relevance` is by root.

    No term is a part of a secret: one in `example`, or one of `secrets`, which the caller knows
    from utterances that the history has dropped.
    """
    secrets = secrets | secrets_in([*example.history, example.text])
    barred = {word for secret in secrets for word in plain_words(secret)}
    own = terms_of(example.text)
    # A long turn says more for itself.
    scale = math.sqrt(same_domain * SHORT / (len(own) + 1))
    terms = []
    for key, (term, salience) in _salient(example).items():
        words = plain_words(term)
        chance = max(relevance.get(root(word), 0.0) for word in words)
        weight = scale * (RELEVANCE_WEIGHT * need**2 * chance + SALIENCE_WEIGHT * salience)
        if weight >= LEAST_WEIGHT and key not in own and barred.isdisjoint(words):
            terms.append(Term(term, round(min(weight, 1.0), 3)))
    return tuple(sorted(terms, key=lambda each: (-each.weight, each.term))[:MOST_TERMS])


def _salient(example: Example) -> dict[str, tuple[str, float]]:
    """Each term as it was last written, and its salience in the whole history.

    That grows with each utterance that has it: the more for a short one, a recent one, and one of
    the turn's own speaker.
    """
    written: dict[str, str] = {}
    mentions: defaultdict[str, float] = defaultdict(float)
    for index, utterance in enumerate(example.history):
        terms, back = terms_of(utterance), len(example.history) - 1 - index
        is_own = example.own[index] if example.own else back % 2 == 1
        share = DECAY**back * math.sqrt(SHORT / max(len(terms), SHORT))
        written |= terms
        for key in terms:
            mentions[key] += share * (OWN_SPEAKER if is_own else 1)
    return {key: (term, math.sqrt(mentions[key])) for key, term in written.items()}


def terms_of(utterance: str) -> dict[str, str]:
    """By stem, as written. An id or a number is one term; a link or a placeholder is none."""
    text = "\n".join(map(spoken, utterance.split("\n")))
    terms: dict[str, str] = {}
    position = 0
    for _, start, end in [*find_literals(text), ("", len(text), len(text))]:
        prose, literal, position = text[position:start], text[start:end], end
        for word in split_words(prose):
            if word.key not in STOP_WORDS:
                terms[stem(word.key)] = prose[word.start : word.end]
        if not _NO_TERM.match(literal):
            terms[literal.casefold()] = literal
    return {key: term for key, term in terms.items() if _is_searchable(term)}


def _is_searchable(term: str) -> bool:
    is_one_letter = len(term) == 1 and term.isascii()
    return len(term) <= LONGEST_WORD and not is_one_letter and bool(plain_words(term))
