"""Whether a turn is in the language that a checkpoint was trained on."""

from functools import cache
from typing import Any

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from cgm_core.text.english import TELLTALES
from cgm_core.text.literals import without_literals
from cgm_core.text.words import plain_words
from schemas import Example

# A few words say little of their language, so alone they must say it strongly.
ODDS_FOR_A_TURN_ALONE = 15
ODDS_FOR_A_DIALOGUE = 2
CHARACTERS_READ = 1000
WORDS_IN_A_NAME = 2
# With fewer, the identifier takes even "hello" for a foreign word.
WORDS_OF_A_DIALOGUE = 12
WORDS_FOR_A_TELLTALE = 5


@cache
def _identifier() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def known_languages() -> list[str]:
    return sorted(_identifier().labels)


def is_foreign(example: Example, language: str) -> bool:
    """The history decides only for a turn that is in doubt: it may be full of foreign names."""
    if language == "en" and _is_plainly_english(example.text):
        return False
    odds = _odds_against(example.text, language)
    if odds <= 1 or (odds > ODDS_FOR_A_TURN_ALONE and not _may_be_a_name(example.text)):
        return odds > 1
    dialogue = " ".join((*example.history, example.text))
    if (
        dialogue.isascii()
        and len(dialogue.split(maxsplit=WORDS_OF_A_DIALOGUE)) < WORDS_OF_A_DIALOGUE
    ):
        return False
    return _odds_against(dialogue, language) > ODDS_FOR_A_DIALOGUE


def _is_plainly_english(text: str) -> bool:
    """The identifier is easily misled by code and jargon. A capital may start an English title."""
    words = (text[:1].lower() + text[1:CHARACTERS_READ]).split()
    return WORDS_FOR_A_TELLTALE * sum(word in TELLTALES for word in words) >= len(words)


def _may_be_a_name(text: str) -> bool:
    """A bare answer, such as "Chloe Zhang" or "Ubuntu 11.10", is in no language."""
    return text.isascii() and len(plain_words(without_literals(text))) <= WORDS_IN_A_NAME


def _odds_against(text: str, language: str) -> float:
    """How many times likelier the likeliest language is."""
    chances = dict(_identifier().rank(text[-CHARACTERS_READ:]))
    return float(max(chances.values()) / max(chances[language], 1e-30))
