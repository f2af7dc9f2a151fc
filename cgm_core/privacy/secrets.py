"""Card numbers, passwords and keys: what is never copied from one turn into another."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from cgm_core.privacy.cards import find_cards
from cgm_core.privacy.keys import find_keys
from cgm_core.privacy.passwords import find_passwords
from cgm_core.privacy.spans import Span, merged


def find_secrets(text: str, question: str = "") -> list[Span]:
    """In order, and never overlapping. `question` is the utterance that `text` answers."""
    return merged([*find_cards(text, question), *find_keys(text), *find_passwords(text, question)])


def secrets_in(utterances: Sequence[str]) -> set[str]:
    """The secrets as they were written.

    A bare answer is known only by the question before it. So a caller that drops old utterances
    must keep what was found in them.
    """
    return set().union(*(_secrets(*pair) for pair in pairwise(["", *utterances])))


# An utterance is in the history of several turns.
@lru_cache(maxsize=4096)
def _secrets(question: str, text: str) -> tuple[str, ...]:
    return tuple(text[start:end] for start, end in find_secrets(text, question))
