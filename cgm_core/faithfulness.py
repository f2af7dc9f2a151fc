"""The rule that a rewrite must obey: add only what the dialogue said, and lose nothing exact."""

from collections import Counter
from functools import lru_cache

import regex
import snowballstemmer

from cgm_core.language import is_foreign
from cgm_core.words import FUNCTION_WORDS, plain_words, split_literals
from schemas import Example
from schemas.checkpoint import Faithfulness

_NEGATION = regex.compile(
    r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|without|cannot"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|could|would|should)nt)\b|n['’]t\b",
    regex.IGNORECASE,
)


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))


def is_acceptable(example: Example, rewrite: str, rule: Faithfulness) -> bool:
    """Whether a checkpoint with this rule may let `rewrite` through."""
    if not plain_words(rewrite) or _loops(example.text, rewrite):
        return False
    if rule.enforce and not is_faithful(example, rewrite):
        return False
    return not (rule.language and is_foreign(example, rule.language))


def is_faithful(example: Example, rewrite: str) -> bool:
    return not (invents(example, rewrite) or _loses(example.text, rewrite))


def invents(example: Example, rewrite: str) -> bool:
    """Whether `rewrite` holds a word, or a part of an id, that the dialogue does not."""
    literals, prose = split_literals(rewrite)
    known_literals, known_prose = split_literals("\n".join((*example.history, example.text)))
    if not set(literals) <= set(known_literals):
        return True
    known = set(plain_words(known_prose))
    new = set(plain_words(prose)) - known - FUNCTION_WORDS
    return bool(new) and not set(map(_stem, new)) <= set(map(_stem, known))


def _loses(text: str, rewrite: str) -> bool:
    """Whether a literal is gone, the negations differ, or words went and none came."""
    before, after = Counter(plain_words(text)), Counter(plain_words(rewrite))
    return (
        bool(Counter(split_literals(text)[0]) - Counter(split_literals(rewrite)[0]))
        or len(_NEGATION.findall(rewrite)) != len(_NEGATION.findall(text))
        or after < before
    )


def _loops(text: str, rewrite: str) -> bool:
    """Whether `rewrite` stutters where `text` does not: a phrase twice in a row, a word thrice."""
    return bool(_stutters(plain_words(rewrite)) - _stutters(plain_words(text)))


def _stutters(words: list[str]) -> set[tuple[str, ...]]:
    found = set()
    for size in range(1, 13):
        repeats = 3 if size == 1 else 2
        for start in range(len(words) - size * repeats + 1):
            phrase = words[start : start + size]
            if words[start : start + size * repeats] == phrase * repeats:
                found.add(tuple(phrase))
    return found
