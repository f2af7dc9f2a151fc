"""Whether a turn is in the language that a checkpoint was trained on."""

from functools import cache
from typing import Any

from py3langid.langid import MODEL_FILE, LanguageIdentifier

from schemas import Example

# A few words say little of their language, so alone they must say it strongly.
ODDS_FOR_A_TURN_ALONE = 15
ODDS_FOR_A_DIALOGUE = 2
CHARACTERS_READ = 1000


@cache
def _identifier() -> Any:
    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def known_languages() -> list[str]:
    return sorted(_identifier().labels)


def is_foreign(example: Example, language: str) -> bool:
    """The history decides only for a turn that is in doubt: it may be full of foreign names."""
    odds = _odds_against(example.text, language)
    if odds <= 1 or odds > ODDS_FOR_A_TURN_ALONE:
        return odds > 1
    dialogue = " ".join((*example.history, example.text))
    return _odds_against(dialogue, language) > ODDS_FOR_A_DIALOGUE


def _odds_against(text: str, language: str) -> float:
    """How many times likelier the likeliest language is."""
    chances = dict(_identifier().rank(text[-CHARACTERS_READ:]))
    return float(max(chances.values()) / max(chances[language], 1e-30))
