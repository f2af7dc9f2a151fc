"""An LLM rewrites the turn, and does not answer it."""

from collections.abc import Iterator

from cgm_core.text import english
from cgm_core.text.words import plain_words
from cgm_core.verification.checks.change import Change

# The prompt asks for about ten, and each Chinese or Japanese character counts as one.
MOST_WORDS_ADDED = 40


def replied(change: Change) -> Iterator[str]:
    """None of the turn's own words is left, or it gains a courtesy, a question or a passage."""
    text, rewrite = change.text, change.rewrite
    before, after = plain_words(text), plain_words(rewrite)
    without_pointers = english.POINTING_WORD.sub(" ", english.LIST_POSITION.sub(" ", text))
    own = set(plain_words(without_pointers)) - english.ARTICLES
    opens_asking = english.QUESTION_OPENING.match
    if (
        (own and own.isdisjoint(after))
        or len(after) - len(before) > MOST_WORDS_ADDED
        or len(english.REPLYING.findall(rewrite)) > len(english.REPLYING.findall(text))
        or (text.rstrip().endswith((".", "!")) and rewrite.count("?") > text.count("?"))
        or (before[:1] != after[:1] and opens_asking(text) and not opens_asking(rewrite))
    ):
        yield ""
