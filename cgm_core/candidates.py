"""A rewrite as a model proposes it, before it is verified."""

from typing import NamedTuple


class Candidate(NamedTuple):
    """A proposed rewrite, and the evidence for it."""

    text: str
    probabilities: tuple[float, ...]  # of each choice that made it
    ended: bool = True  # False where the generator ran out of room
    unchanged: float | None = None  # the generator's chance that the text needs no edit
    is_proposal: bool = False  # one of the request's, which the generator only scored
