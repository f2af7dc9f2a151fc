"""The rule that a rewrite must obey: add only what the dialogue said, and lose nothing exact."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from cgm_core.text.edits import find_edits
from cgm_core.text.language import is_foreign
from cgm_core.text.literals import find_literals, literal_keys, without_literals
from cgm_core.text.words import (
    FUNCTION_WORDS,
    SENTENCE_END,
    content_stems,
    is_mark,
    plain_words,
    split_words,
    stem,
)
from schemas import Edit, Example
from schemas.checkpoint import Faithfulness

# Enough to replace "the second option"; more is a part of the request going missing.
MOST_CONTENT_WORDS_LOST = 2

DETERMINERS = {"the", "this", "that", "these", "those", "any", "other", "another", "which"}
# Words that point back, or that ask for nothing.
REPLACEABLE = frozenset(
    """here then so same first second third last next former latter afterward afterwards
    either all anything something anyone someone anywhere somewhere em hers theirs
    thats whats hes shes theyre ok okay oh well just now too instead please
    """.split()  # noqa: SIM905
)

_NEGATION = regex.compile(
    r"\b(?:no|not|never|none|nothing|nobody|nowhere|neither|nor|without|cannot|unable"
    r"|(?:do|does|did|is|are|was|were|has|have|had|ca|wo|ai|could|would|should|must|need)nt)\b"
    r"|n['’´`]t\b",
    regex.IGNORECASE,
)
_QUANTITY_OR_ORDER = regex.compile(
    r"\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|hundred|thousand"
    r"|(?:twen|thir|fou?r|fif|six|seven|eigh|nine)(?:teen|ty)|before|after)\b|[\p{Sm}\p{Sc}%#]",
    regex.IGNORECASE,
)
_NAME_IN_A_SENTENCE = regex.compile(r"(?<=[\w,] )\p{Lu}\w+")
_NEXT_WORD = regex.compile(r" +(\w+)")
_SYMBOL = regex.compile(r"\p{S}")


def is_acceptable(example: Example, rewrite: str, rule: Faithfulness) -> bool:
    """Whether a checkpoint with this rule may let `rewrite` through."""
    if not plain_words(rewrite) or _loops(example, rewrite):
        return False
    if rule.enforce and not (is_faithful(example, rewrite) and _restores(example, rewrite)):
        return False
    if rule.enforce and rule.language == "en" and _changes_request(example.text, rewrite):
        return False
    return not (rule.language and is_foreign(example, rule.language))


def is_faithful(example: Example, rewrite: str) -> bool:
    if invents(example, rewrite):
        return False
    text = example.text
    edits = find_edits(text, rewrite)
    return not (_alters(text, rewrite, edits) or _drops(text, rewrite) or _rambles(edits))


def invents(example: Example, rewrite: str) -> bool:
    """Whether `rewrite` holds a word, a symbol or a part of an id that the dialogue does not."""
    said = "\n".join((*example.history, example.text))
    if literal_keys(rewrite) - literal_keys(said) or set(_SYMBOL.findall(rewrite)) - set(said):
        return True
    known = set(plain_words(without_literals(said)))
    new = set(plain_words(without_literals(rewrite))) - known - FUNCTION_WORDS
    return bool(new) and not set(map(stem, new)) <= set(map(stem, known))


def _alters(text: str, rewrite: str, edits: Sequence[Edit]) -> bool:
    """Whether a negation is added, or an edit touches something that must stay as it was typed."""
    spans = [(literal.start, literal.end) for literal in find_literals(text)]
    spans += [match.span() for match in _QUANTITY_OR_ORDER.finditer(text)]
    for match in _NEGATION.finditer(text):
        # "don't cancel" is one thing: the negation must not come to stand before another verb.
        negated = _NEXT_WORD.match(text, match.end())
        binds = negated and match[0].lower() != "no" and negated[1].lower() not in FUNCTION_WORDS
        spans.append((match.start(), negated.end() if negated and binds else match.end()))
    return (
        any(e.start < end and start < e.end for e in edits for start, end in spans)
        or bool(literal_keys(text) - literal_keys(rewrite))
        or len(_NEGATION.findall(rewrite)) != len(_NEGATION.findall(text))
    )


def _drops(text: str, rewrite: str) -> bool:
    """Whether words went and none came, too many went, or a name did."""
    lost, names = _lost(text, rewrite), content_stems(" ".join(_NAME_IN_A_SENTENCE.findall(text)))
    too_much = len(lost) > MOST_CONTENT_WORDS_LOST or bool(lost & names)
    return too_much or Counter(plain_words(rewrite)) < Counter(plain_words(text))


def _changes_request(text: str, rewrite: str) -> bool:
    """Whether a word went that does not point back. Only English ones can be told."""
    return bool(_lost(text, rewrite) & set(map(stem, _request(text))))


def _lost(text: str, rewrite: str) -> set[str]:
    return content_stems(text) - set(map(stem, plain_words(rewrite)))


def _request(text: str) -> Iterator[str]:
    """The words that are in no phrase like "the second option", and do not point back alone."""
    phrase_room = 0
    for word, *_ in split_words(text):
        if word in DETERMINERS:
            phrase_room = MOST_CONTENT_WORDS_LOST
        elif word in FUNCTION_WORDS or is_mark(word):
            phrase_room = 0
        elif phrase_room:
            phrase_room -= 1
        elif word not in REPLACEABLE:
            yield word


def _restores(example: Example, rewrite: str) -> bool:
    """Whether it completes the turn, which a rewording or an echo of the history does not."""
    before, after = set(plain_words(example.text)), plain_words(rewrite)
    sentences = (s for said in example.history for s in (said, *SENTENCE_END.split(said)))
    keeps_little = 2 * len(before.intersection(after)) < len(before)
    echoes = keeps_little and after in map(plain_words, sentences)
    return bool(set(after) - before - FUNCTION_WORDS) and not echoes


def _rambles(edits: Sequence[Edit]) -> bool:
    """Whether one edit says the same pair of words thrice."""
    inserts = (plain_words(edit.insert) for edit in edits)
    pairs = (Counter(pairwise(w for w in words if w not in FUNCTION_WORDS)) for words in inserts)
    return any(count >= 3 for counts in pairs for count in counts.values())


def _loops(example: Example, rewrite: str) -> bool:
    """Whether `rewrite` stutters where the dialogue does not: a phrase twice, or a word thrice."""
    new = _stutters(plain_words(rewrite))
    return bool(new and new - _stutters(plain_words(" ".join((*example.history, example.text)))))


def _stutters(words: list[str]) -> set[tuple[str, ...]]:
    found = set()
    for size in range(1, 13):
        repeats = 3 if size == 1 else 2
        for start in range(len(words) - size * repeats + 1):
            phrase = words[start : start + size]
            if words[start : start + size * repeats] == phrase * repeats:
                found.add(tuple(phrase))
    return found
