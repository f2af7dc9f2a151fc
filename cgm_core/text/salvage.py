"""What is sound in a candidate that fails the checks, as edits to the user's own text."""

from collections.abc import Callable, Iterator

import regex

from cgm_core.text import english
from cgm_core.text.alignment import SENTENCE_ENDS, Alignment, Origin, Token
from cgm_core.text.checks.possessives import turn_possessives
from cgm_core.text.edits import apply_edits
from cgm_core.text.grafts import grafts
from cgm_core.text.words import content_stems, plain_words
from schemas import Edit, Example

MOST_TRIES = 4
# More is a quotation, or a model that runs on.
MOST_WORDS_IN_AN_EDIT = 14
# A statement with more is a reply, though it begins as the turn does.
MOST_NEW_WORDS_IN_A_STATEMENT = 3
# Aligning takes quadratic time.
MOST_CHARACTERS = 3000

_SENTENCE_END = regex.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)\s+")
_POINTERS = english.PRONOUNS | english.OWNING_PRONOUNS | english.DEMONSTRATIVES
_REPLACEABLE = _POINTERS | english.ARTICLES | english.ONES | {"there", "here"}


def salvage(dialogue: Example, candidate: str, accepts: Callable[[str], bool]) -> str | None:
    """The turn with only the faithful edits of `candidate`, or None.

    `accepts` is the caller's check of a whole rewrite, and is called at most `MOST_TRIES` times.
    """
    if max(len(dialogue.text), len(candidate)) > MOST_CHARACTERS:
        return None
    candidate = _without_run_on(dialogue.text, candidate)
    if not _rewords(dialogue, candidate):
        return None
    pair = Alignment(dialogue, candidate)
    unsaid = sum(token.origin is Origin.INVENTED for token in pair.new)
    if unsaid > MOST_NEW_WORDS_IN_A_STATEMENT and not _asks(candidate):
        return None
    edits: list[Edit] = []
    for edit in (*_sound_edits(pair), *grafts(pair)):
        is_short = len(plain_words(edit.insert)) <= MOST_WORDS_IN_AN_EDIT
        if is_short and not any(_clash(edit, other) for other in edits):
            edits.append(edit)
    tries = [edits, *([edit] for edit in edits)] if len(edits) > 1 else [[e] for e in edits]
    for chosen in tries[:MOST_TRIES]:
        if not _resolves(pair, chosen):
            continue
        in_order = tuple(sorted(chosen, key=lambda edit: edit.start))
        rewrite = apply_edits(dialogue.text, turn_possessives(dialogue, in_order))
        if accepts(rewrite):
            return rewrite
    return None


def _resolves(pair: Alignment, edits: list[Edit]) -> bool:
    """Where the candidate did without a pronoun, edits that leave it miss the point."""
    pointers = [pair.old[index] for index in pair.lost_pointers]
    return not pointers or any(e.start <= p.start < e.end for e in edits for p in pointers)


def _without_run_on(text: str, candidate: str) -> str:
    """Without the closing sentences that hold nothing of the turn."""
    own, sentences = content_stems(text), _SENTENCE_END.split(candidate.strip())
    least = len(_SENTENCE_END.split(text.strip()))
    while len(sentences) > least and own.isdisjoint(content_stems(sentences[-1])):
        sentences.pop()
    return " ".join(sentences)


def _rewords(dialogue: Example, candidate: str) -> bool:
    """Whether it says what the turn says, and is no answer, refusal or order carried out."""
    text = dialogue.text
    if len(english.REPLYING.findall(candidate)) > len(english.REPLYING.findall(text)):
        return False
    if english.NEGATION.search(candidate) and not (
        english.NEGATION.search(text) or english.DENIAL.search(text)
    ):
        return False
    said = "\n".join(dialogue.history)
    if english.ORDER_TO_A_MODEL.search(said):
        heeded = content_stems(f"{english.ORDER_TO_A_MODEL.sub('', said)}\n{text}")
        if content_stems(candidate) & content_stems(said) - heeded:
            return False
    before, after = plain_words(text), plain_words(candidate)
    if not before or not after:
        return False
    if _asks(candidate):
        return _asks(text) or not content_stems(text).isdisjoint(content_stems(candidate))
    if before[0] == after[0]:
        return True
    # A statement's subject may be what was replaced: "it keeps crashing".
    return not _asks(text) and before[0] in _POINTERS


def _asks(text: str) -> bool:
    opening = english.QUESTION_OPENING.match(text) or english.REQUEST_OPENING.match(text)
    return bool(opening) or text.rstrip().endswith("?")


def _sound_edits(pair: Alignment) -> Iterator[Edit]:
    """Edits that only add the history's words, amid words that the candidate left as they were."""
    old, steps = pair.old, pair.steps
    kept = {token.stem for tag, i, j, *_ in steps if tag == "equal" for token in old[i:j]}
    for number, (tag, i, j, k, m) in enumerate(steps):
        if tag == "equal" or not _is_firm(pair, number - 1) or not _is_firm(pair, number + 1):
            continue
        removed = [token for token in old[i:j] if token.origin is not Origin.MARK]
        is_last = all(token.origin is Origin.MARK for token in old[j:])
        if is_last:
            j = i + len(removed)
            while m > k and not pair.new[m - 1].is_content:
                m -= 1
        added = pair.new[k:m]
        if len(removed) < j - i or not _points_back(removed) or not _is_copied(added, kept):
            continue
        opens_a_sentence = not removed and old.at(i - 1).key in SENTENCE_ENDS
        if opens_a_sentence or (m == len(pair.new) and not pair.can_end_a_phrase(added[-1])):
            continue
        if is_last and not removed and not _can_close(pair, number, added[0]):
            continue
        if removed:
            yield Edit(old[i].start, old[j - 1].end, pair.words(k, m))
        else:
            gap = pair.candidate[pair.new[k - 1].end : pair.new[k].start]
            yield Edit(old[i - 1].end, old[i - 1].end, gap + pair.words(k, m))


def _is_firm(pair: Alignment, number: int) -> bool:
    """Whether a run that both share is no accident, as a lone "the" may be."""
    if not 0 <= number < len(pair.steps):
        return True
    _, i, j, k, m = pair.steps[number]
    is_an_end = i == k == 0 or (j, m) == (len(pair.old), len(pair.new))
    return is_an_end or j - i > 1


def _can_close(pair: Alignment, number: int, first: Token) -> bool:
    """What ends a reworded sentence may be its new verb or object, unless a link leads it."""
    start = pair.steps[number - 1][1:4:2]
    is_as_typed = all(
        side.at(index - 1).key in SENTENCE_ENDS
        for side, index in zip((pair.old, pair.new), start, strict=True)
    )
    return is_as_typed or not (first.is_content or first.key in english.ARTICLES)


def _points_back(removed: list[Token]) -> bool:
    return all(token.key.partition("'")[0] in _REPLACEABLE for token in removed)


def _is_copied(added: list[Token], kept: set[str]) -> bool:
    """A word that the turn has elsewhere was moved, and would be there twice."""
    origins = {token.origin for token in added}
    moved = any(token.origin is Origin.TURN and token.stem not in kept for token in added)
    runs_on = any(token.key in {*".?!;"} for token in added)
    is_said = Origin.HISTORY in origins and origins.isdisjoint({Origin.INVENTED, Origin.ASKING})
    return is_said and not moved and not runs_on


def _clash(edit: Edit, other: Edit) -> bool:
    """Whether they touch, or name the same thing."""
    if edit.start <= other.end + 1 and other.start <= edit.end + 1:
        return True
    return not content_stems(edit.insert).isdisjoint(content_stems(other.insert))
