"""A rewrite keeps all of the turn but the words that point back."""

from collections import Counter
from collections.abc import Iterator

import regex

from cgm_core.text import english
from cgm_core.text.literals import find_literals, literal_keys
from cgm_core.text.words import content_stems, is_mark, plain_words, split_words, stem
from cgm_core.verification.checks.change import Change

# Enough to replace "the second option"; more is a part of the request going missing.
MOST_CONTENT_WORDS_LOST = 2

_NAME_IN_A_SENTENCE = regex.compile(r"(?<=[\w,] )\p{Lu}\w+")
_QUESTION_MARKS = frozenset("?？؟")
_LIST_MARK = regex.compile(r"(?<!\S)(?:\W{0,3}\d\d?[.):]\W|[-*•|] )")


def altered(change: Change) -> Iterator[str]:
    """Numbers, ids, operators and the like that do not stay as they were typed."""
    text, kept = change.text, literal_keys(change.rewrite)
    pointers = _numbers_that_point_back(change)

    def must_stay(start: int, end: int) -> bool:
        return not any(first <= start and end <= last for first, last in pointers)

    for key, start, end in find_literals(text):
        if must_stay(start, end) and (key not in kept or any(change.touching(start, end))):
            yield text[start:end]
    for match in english.QUANTITY_OR_ORDER.finditer(text):
        if must_stay(*match.span()) and any(change.touching(*match.span())):
            yield match[0]


def dropped(change: Change) -> Iterator[str]:
    """A name or a joining word that went, too many words that did, or some while none came."""
    lost = _lost(change)
    names = content_stems(" ".join(_NAME_IN_A_SENTENCE.findall(change.text)))
    too_many = len(set(map(stem, lost))) > MOST_CONTENT_WORDS_LOST
    yield from (word for word in lost if too_many or stem(word) in names)
    before, after = Counter(plain_words(change.text)), Counter(plain_words(change.rewrite))
    if after < before:
        yield from before - after
    for seam in change.seams:
        # "do that to" stands for a verb, which takes its object with no word between.
        if len(seam.removed) < 2 or seam.removed[0] in english.AUXILIARIES:
            continue
        last, joins_anew = seam.removed[-1], english.FUNCTION_WORDS.intersection(seam.added[-1:])
        if last in english.JOINING_WORDS and after[last] < before[last] and not joins_anew:
            yield last


def dropped_from_request(change: Change) -> Iterator[str]:
    """Words that went and do not point back. Only English ones can be told."""
    lost = set(_lost(change))
    for start, end in _numbers_that_point_back(change):
        lost -= set(plain_words(change.text[start:end]))
    return (word for word in _request(change.text) if word in lost)


def swapped(change: Change) -> Iterator[str]:
    """Small words that gave way to their like: "to" to "from", "and" to "or", "I" to "you"."""
    before, after = Counter(plain_words(change.text)), Counter(plain_words(change.rewrite))
    for seam in change.seams:
        for senses in english.SENSES:
            held = [sense for sense in senses if not sense.isdisjoint(seam.added)]
            for sense in senses:
                moved = sum(after[word] - before[word] for word in sense) >= 0
                if held and sense not in held and not moved:
                    yield from (word for word in seam.removed if word in sense)


def question_lost(change: Change) -> Iterator[str]:
    if _ends_asking(change.text) and not _ends_asking(change.rewrite):
        yield ""


def _ends_asking(text: str) -> bool:
    return any(word.key in _QUESTION_MARKS for word in split_words(text)[-1:])


def _numbers_that_point_back(change: Change) -> list[tuple[int, int]]:
    """Where the text says "these three", or "number 2" after a list."""
    matches = list(english.COUNTED.finditer(change.text))
    positions = list(english.LIST_POSITION.finditer(change.text))
    if positions and any(len(_LIST_MARK.findall(said)) > 1 for said in change.history):
        matches += (one for one in positions if _may_be_a_choice(one, change))
    return [match.span() for match in matches]


def _may_be_a_choice(position: regex.Match[str], change: Change) -> bool:
    """A number alone may be a count or a move, unless the last utterance has an item with it."""
    if plain_words(change.text)[0] != (number := position["place"]) or not number.isdigit():
        return True
    return any(number in plain_words(mark) for mark in _LIST_MARK.findall(change.history[-1]))


def _lost(change: Change) -> list[str]:
    """The text's content words of which the rewrite has no form."""
    kept = set(map(stem, plain_words(change.rewrite)))
    words = (word for word in plain_words(change.text) if word not in english.FUNCTION_WORDS)
    return [word for word in words if stem(word) not in kept]


def _request(text: str) -> Iterator[str]:
    """The words that are in no phrase like "the second option", and do not point back alone."""
    phrase_room = 0
    for word, *_ in split_words(text):
        if word in english.DETERMINERS:
            phrase_room = MOST_CONTENT_WORDS_LOST
        elif word in english.FUNCTION_WORDS or is_mark(word):
            phrase_room = 0
        elif phrase_room:
            phrase_room -= 1
        elif word not in english.REPLACEABLE:
            yield word
