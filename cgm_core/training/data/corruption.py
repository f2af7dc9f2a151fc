"""A reference spoilt in one way, so that the verifier sees right and wrong side by side."""

import re
from dataclasses import replace
from random import Random

from cgm_core.text.english import ARTICLES, PREPOSITIONS
from cgm_core.text.words import content_stems
from schemas import Edit, Example
from schemas.verdicts import Verdict

_NOUN_PHRASE = re.compile(r"\b(?:the|my|a|an|your) (?P<noun>[a-z]{4,})\b")
_LINKS = PREPOSITIONS | {"am", "is", "are", "was"}
_SPACE = re.compile(" ")


def corrupted(example: Example, edit: Edit, random: Random) -> tuple[Edit, Verdict] | None:
    """One of the corruptions that `edit` allows, with the verdict that it would get."""
    spoilt: list[tuple[Edit | None, Verdict]] = [
        (_misplaced(example.text, edit, random), "garbled"),
        (_unlinked(edit, random), "garbled"),
        (_renamed(example, edit, random), "wrong"),
        (_affirmed(edit), "wrong"),
    ]
    options = [(one, verdict) for one, verdict in spoilt if one]
    return random.choice(options) if options else None


def _misplaced(text: str, edit: Edit, random: Random) -> Edit | None:
    """Between an article and its noun."""
    places = [
        space.start()
        for space in _SPACE.finditer(text)
        if abs(space.start() - edit.start) > 1
        and text[: space.start()].rpartition(" ")[2] in ARTICLES
    ]
    if not places:
        return None
    place = random.choice(places)
    return Edit(place, place, " " + edit.insert.strip(" ,"))


def _unlinked(edit: Edit, random: Random) -> Edit | None:
    """Without the preposition or verb that joins it to the sentence."""
    words = edit.insert.split(" ")
    links = [i for i, word in enumerate(words) if word in _LINKS]
    if not links:
        return None
    del words[random.choice(links)]
    return replace(edit, insert=" ".join(words))


def _renamed(example: Example, edit: Edit, random: Random) -> Edit | None:
    """With another thing of the history as its last noun phrase."""
    phrases = list(_NOUN_PHRASE.finditer(edit.insert))
    named = content_stems(f"{edit.insert} {example.text}")
    others = [
        match["noun"]
        for match in _NOUN_PHRASE.finditer(" ".join(example.history))
        if content_stems(match["noun"]) - named
    ]
    if not (phrases and others):
        return None
    kept, space = edit.insert[: phrases[-1].start("noun")], " " * edit.insert.endswith(" ")
    return replace(edit, insert=kept + random.choice(others) + space)


def _affirmed(edit: Edit) -> Edit | None:
    if " not " not in edit.insert:
        return None
    return replace(edit, insert=edit.insert.replace(" not ", " ", 1))
