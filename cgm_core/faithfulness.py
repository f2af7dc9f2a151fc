"""The rule that a rewrite must obey: add only what the dialogue said, and lose nothing exact."""

from collections import Counter
from functools import lru_cache

import regex
import snowballstemmer

from cgm_core.edits import find_edits
from cgm_core.language import is_foreign
from cgm_core.literals import find_literals, without_literals
from cgm_core.words import FUNCTION_WORDS, plain_words
from schemas import Example
from schemas.checkpoint import Faithfulness

# Enough to replace "the second option"; more is a part of the request going missing.
MOST_CONTENT_WORDS_LOST = 2

_NEGATION = regex.compile(
    r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|without|cannot|unable"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|ai|could|would|should|must|need)nt)\b"
    r"|n['’´`]t\b",
    regex.IGNORECASE,
)
_QUANTITY_OR_ORDER = regex.compile(
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|before|after)\b|[\p{Sm}\p{Sc}%#]",
    regex.IGNORECASE,
)
_NAME_IN_A_SENTENCE = regex.compile(r"(?<=[\w,] )\p{Lu}\p{Ll}\w*")
_NEXT_WORD = regex.compile(r" +(\w+)")
_SYMBOL = regex.compile(r"\p{S}")


def is_acceptable(example: Example, rewrite: str, rule: Faithfulness) -> bool:
    """Whether a checkpoint with this rule may let `rewrite` through."""
    if not plain_words(rewrite) or _loops(example.text, rewrite):
        return False
    if rule.enforce and not (is_faithful(example, rewrite) and _restores(example.text, rewrite)):
        return False
    return not (rule.language and is_foreign(example, rule.language))


def is_faithful(example: Example, rewrite: str) -> bool:
    text = example.text
    return not (invents(example, rewrite) or _alters(text, rewrite) or _drops(text, rewrite))


def invents(example: Example, rewrite: str) -> bool:
    """Whether `rewrite` holds a word, a symbol or a part of an id that the dialogue does not."""
    said = "\n".join((*example.history, example.text))
    if _literals(rewrite) - _literals(said) or set(_SYMBOL.findall(rewrite)) - set(said):
        return True
    known = set(plain_words(without_literals(said)))
    new = set(plain_words(without_literals(rewrite))) - known - FUNCTION_WORDS
    return bool(new) and not set(map(_stem, new)) <= set(map(_stem, known))


def _alters(text: str, rewrite: str) -> bool:
    """Whether a negation is added, or an edit touches something that must stay as it was typed."""
    spans = [(literal.start, literal.end) for literal in find_literals(text)]
    spans += [match.span() for match in _QUANTITY_OR_ORDER.finditer(text)]
    for match in _NEGATION.finditer(text):
        # "don't cancel" is one thing: the negation must not come to stand before another verb.
        negated = _NEXT_WORD.match(text, match.end())
        binds = negated and match[0].lower() != "no" and negated[1].lower() not in FUNCTION_WORDS
        spans.append((match.start(), negated.end() if negated and binds else match.end()))
    return (
        any(
            e.start < end and start < e.end
            for e in find_edits(text, rewrite)
            for start, end in spans
        )
        or bool(_literals(text) - _literals(rewrite))
        or len(_NEGATION.findall(rewrite)) != len(_NEGATION.findall(text))
    )


def _drops(text: str, rewrite: str) -> bool:
    """Whether words went and none came, too many went, or a name did."""
    before, after = plain_words(text), plain_words(rewrite)
    lost = set(map(_stem, set(before) - FUNCTION_WORDS)) - set(map(_stem, after))
    names = {_stem(name.casefold()) for name in _NAME_IN_A_SENTENCE.findall(text)}
    too_much = len(lost) > MOST_CONTENT_WORDS_LOST or bool(lost & names)
    return too_much or Counter(after) < Counter(before)


def _restores(text: str, rewrite: str) -> bool:
    """Whether any content is new. Otherwise the turn is only reworded, and is better left."""
    return bool(set(plain_words(rewrite)) - set(plain_words(text)) - FUNCTION_WORDS)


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


def _literals(text: str) -> set[str]:
    return {literal.key for literal in find_literals(text)}


@lru_cache(maxsize=65536)
def _stem(word: str) -> str:
    # A stemmer keeps state, so threads cannot share one.
    return str(snowballstemmer.stemmer("english").stemWord(word))
