"""The checks on an LLM's answer: everyone's, and those for what only an LLM does."""

from dataclasses import replace

import regex

from cgm_core.text import english
from cgm_core.text.faithfulness import Fault, find_fault
from cgm_core.text.language import is_foreign
from cgm_core.text.salvage import salvage
from cgm_core.text.words import content_stems, plain_words, split_words
from schemas import Example
from schemas.checkpoint import Faithfulness

# The prompt asks for about ten, and each Chinese or Japanese character counts as one.
MOST_WORDS_ADDED = 40

_QUESTION_MARKS = frozenset("?？؟")
_NAME_OR_NUMBER = regex.compile(r"(?<=[^.!?\s]\s+)\p{Lu}\w+|\w*\d\w*")


def sound_part(dialogue: Example, answer: str, language: str | None) -> str | None:
    """The answer if it passes; of a paraphrase, the turn with what it took from the history."""

    def passes(rewrite: str) -> bool:
        return not find_llm_fault(dialogue, rewrite, language)

    if passes(answer):
        return answer
    # Salvage knows English alone.
    if language != "en" or is_foreign(dialogue, language) or _names_the_unsaid(dialogue, answer):
        return None
    return salvage(dialogue, answer, passes)


def _names_the_unsaid(dialogue: Example, answer: str) -> bool:
    """An answer that invents a name or a number is not trusted for the rest."""
    said = content_stems("\n".join([*dialogue.history, dialogue.text]))
    return any(content_stems(name) - said for name in _NAME_OR_NUMBER.findall(answer))


def find_llm_fault(dialogue: Example, rewrite: str, language: str | None) -> Fault | None:
    """The rule holds even where the checkpoint may paraphrase: nothing else stops a refusal."""
    is_known = language and not is_foreign(dialogue, language)
    rule = Faithfulness(language=language if is_known else None)
    if fault := find_fault(dialogue, rewrite, rule):
        return fault
    # The rest may be made of the dialogue's own words.
    heeded = tuple(english.ORDER_TO_A_MODEL.sub("", said) for said in dialogue.history)
    if heeded != dialogue.history and find_fault(replace(dialogue, history=heeded), rewrite, rule):
        return Fault("obeys the dialogue")
    if len(plain_words(rewrite)) - len(plain_words(dialogue.text)) > MOST_WORDS_ADDED:
        return Fault("quotes at length")
    return Fault("replies to the turn") if _replies(dialogue.text, rewrite) else None


def _replies(text: str, rewrite: str) -> bool:
    """Nothing that the turn itself says is left, it gains an apology, or it no longer asks."""
    before, after = plain_words(text), plain_words(rewrite)
    without_pointers = english.POINTING_WORD.sub(" ", english.LIST_POSITION.sub(" ", text))
    own = set(plain_words(without_pointers)) - english.ARTICLES
    if own and own.isdisjoint(after):
        return True
    if len(english.REPLYING.findall(rewrite)) > len(english.REPLYING.findall(text)):
        return True
    opens_asking = english.QUESTION_OPENING.match
    if before[:1] != after[:1] and opens_asking(text) and not opens_asking(rewrite):
        return True
    return _ends_asking(text) and not _ends_asking(rewrite)


def _ends_asking(text: str) -> bool:
    return any(word.key in _QUESTION_MARKS for word in split_words(text)[-1:])
