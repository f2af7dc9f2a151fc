"""The history of each turn of a finished run, whole: a row holds only what a model was shown."""

from collections.abc import Iterator, Sequence

from cgm_core.rewriting.history import History
from cgm_core.text.words import plain_words
from schemas import Example, Rewrite

_LEAST_WINDOW = 6


def with_history(dialogue: Sequence[Rewrite]) -> Iterator[tuple[Rewrite, Example]]:
    """The opening request and the last utterances, as rewritten. None is cut or dropped."""
    longest = max(_LEAST_WINDOW, *(len(turn.history) for turn in dialogue))
    history = History(longest, "resolved", focus=True)
    for turn in dialogue:
        window = max(_LEAST_WINDOW, len(turn.history) - _was_shown_the_opening(turn, history))
        yield turn, history.narrowed(window).uncut(turn.text, turn.role)
        history.add(turn, turn.rewrite)


def _was_shown_the_opening(turn: Rewrite, history: History) -> bool:
    """Besides its window. Only its words tell, since the model's copy may have been cut."""
    if len(turn.history) <= _LEAST_WINDOW:
        return False
    whole = history.narrowed(len(turn.history)).uncut(turn.text).history
    is_same = set(plain_words(turn.history[0])) <= set(plain_words("".join(whole[:1])))
    return is_same and len(whole) > len(turn.history)
