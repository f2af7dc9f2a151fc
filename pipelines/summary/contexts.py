"""The history of each turn of a finished run, whole: a row holds only what a model was shown."""

from collections.abc import Iterator, Sequence

from cgm_core.rewriting.history import History
from schemas import Example, Rewrite

_LEAST_WINDOW = 6


def with_history(dialogue: Sequence[Rewrite]) -> Iterator[tuple[Rewrite, Example]]:
    """The opening request and the last utterances, as rewritten. None is cut or dropped."""
    window = max(_LEAST_WINDOW, *(len(turn.history) for turn in dialogue))
    history = History(window, "resolved", focus=True)
    for turn in dialogue:
        yield turn, history.uncut(turn.text, turn.role)
        history.add(turn, turn.rewrite)
