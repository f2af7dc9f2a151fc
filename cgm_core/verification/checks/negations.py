"""A rewrite denies what the dialogue denied, and no more."""

from collections.abc import Iterator
from itertools import pairwise

import regex

from cgm_core.text import english
from cgm_core.text.english import FUNCTION_WORDS, LINKING_WORDS, NEGATION
from cgm_core.text.words import content_stems, plain_words, stem
from cgm_core.verification.checks.change import Change
from schemas import Edit

_NEXT_WORD = regex.compile(r" +(\w+)")
_CLAUSE_END = regex.compile(r"[,;:!?\n]|\.(?!\w)")
# How far from a negation its subject and the words that it denies are looked for.
_REACH = 60
_WORDS_DENIED = 4


def negation_touched(change: Change) -> Iterator[str]:
    """The turn's own negation stays, and "don't cancel" comes before no other verb."""
    text = change.text
    for match in NEGATION.finditer(text):
        start, end = match.span()
        denied = _NEXT_WORD.match(text, end)
        stands_alone = match[0].lower() == "no" or english.ELLIPTICAL_NOT.match(text, start)
        if denied and not stands_alone and denied[1].lower() not in FUNCTION_WORDS | LINKING_WORDS:
            end = denied.end()
        if any(change.touching(start, end)):
            yield match[0]


def negation_added(change: Change) -> Iterator[str]:
    """A new negation must spell out the turn's "no", or come with the phrase that it is part of."""
    for edit in change.edits:
        unsaid = [
            match for match in NEGATION.finditer(edit.insert) if not _is_copied(change, match)
        ]
        if unsaid and _denied(unsaid[0]) and _follows_denial(change.text, edit):
            del unsaid[0]
        yield from (match[0] for match in unsaid)


def negation_left_out(change: Change) -> Iterator[str]:
    """What was denied is stated: after a bare "no", or in a phrase copied without its "not"."""
    for seam in change.seams:
        if NEGATION.search(seam.edit.insert):
            continue
        if english.BARE_DENIAL.fullmatch(change.text) and _affirms_question(change, seam.edit):
            yield plain_words(change.text)[0]
        elif not NEGATION.search(change.text) and not english.ASSENT.match(change.text):
            yield from _skipped(change, _without_auxiliaries(seam.added))


def _follows_denial(text: str, edit: Edit) -> bool:
    return any(match.end() <= edit.start for match in english.DENIAL.finditer(text))


def _denied(negation: regex.Match[str]) -> list[str]:
    """The words after a negation, to the end of its clause."""
    rest = negation.string[negation.end() : negation.end() + _REACH]
    return plain_words(_CLAUSE_END.split(rest)[0])


def _is_copied(change: Change, negation: regex.Match[str]) -> bool:
    """Whether what it denies is inserted with it, and was denied before."""
    denied = _denied(negation)
    # In a question the subject comes between: "won't the printer start".
    count = _WORDS_DENIED if denied and denied[0] in FUNCTION_WORDS else 1
    stems = set(
        map(stem, [word for word in denied if word not in FUNCTION_WORDS][:count] or denied)
    )
    earlier = (_denied(match)[:_WORDS_DENIED] for match in NEGATION.finditer(change.said))
    return any(not stems.isdisjoint(map(stem, words)) for words in earlier)


def _affirms_question(change: Change, edit: Edit) -> bool:
    """Whether a clause made of the last utterance's words comes after the "no"."""
    asked = "".join(change.history[-1:])
    stems = content_stems(edit.insert)
    is_clause = edit.insert.lstrip().startswith(",") or not english.AUXILIARIES.isdisjoint(
        plain_words(edit.insert)
    )
    return edit.start > 0 and is_clause and bool(stems) and stems <= content_stems(asked)


def _skipped(change: Change, added: list[str]) -> Iterator[str]:
    """Negations that stood between two words which `added` joins, as the dialogue never does."""
    if not (pairs := set(pairwise(added))):
        return
    for match in NEGATION.finditer(change.said):
        subject = plain_words(change.said[max(0, match.start() - _REACH) : match.start()])
        before, after = _without_auxiliaries(subject), _without_auxiliaries(_denied(match))
        pair = "".join(before[-1:]), "".join(after[:1])
        joined = pair in pairs and FUNCTION_WORDS.isdisjoint(pair)
        if joined and pair not in pairwise(_without_auxiliaries(change.said_words)):
            yield match[0]


def _without_auxiliaries(words: list[str]) -> list[str]:
    return [stem(word) for word in words if word not in english.AUXILIARIES]
