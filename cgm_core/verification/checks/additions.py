"""A rewrite adds something of the dialogue's, and nothing else."""

from collections import Counter
from collections.abc import Iterator

import regex

from cgm_core.text.english import FUNCTION_WORDS, LINKING_WORDS, NEGATION
from cgm_core.text.literals import literal_keys, without_literals
from cgm_core.text.words import plain_words, roots
from cgm_core.verification.checks.change import Change

_SYMBOL = regex.compile(r"\p{S}")
# A file or a page goes by its own name: "app.log" for "/var/log/app.log".
_LAST_PART_OF_A_PATH = regex.compile(r"(?<=[\w~]/)\p{L}[\w.-]*+(?!/[\w.])")


def invented(change: Change) -> Iterator[str]:
    """Words, symbols and parts of ids that the dialogue lacks. Negations have their own check."""
    said, rewrite = change.said, change.rewrite
    names = " ".join(_LAST_PART_OF_A_PATH.findall(said))
    if literals := literal_keys(rewrite):
        yield from sorted(literals - literal_keys(said) - literal_keys(names))
    yield from (symbol for symbol in _SYMBOL.findall(rewrite) if symbol not in said)
    known, words = set(_bare_words(f"{said}\n{names}")), _bare_words(rewrite)
    if new := set(words) - known - FUNCTION_WORDS - LINKING_WORDS:
        said_roots = {root for word in known for root in roots(word)}
        yield from (word for word in words if word in new and not roots(word) & said_roots)


def nothing_added(change: Change) -> Iterator[str]:
    """A rewording completes nothing, nor does a name that the turn gave before the edit."""
    before, after = Counter(plain_words(change.text)), Counter(plain_words(change.rewrite))
    more = set(after - before) - FUNCTION_WORDS
    for seam in change.seams:
        if more.intersection(seam.added).difference(plain_words(change.text[: seam.edit.start])):
            return
    yield ""


def _bare_words(text: str) -> list[str]:
    return plain_words(NEGATION.sub(" ", without_literals(text)))
