"""A reader's verdicts on rewrites, which train the verifier and calibrate its confidence."""

from typing import Literal

from schemas.settings import Settings

Verdict = Literal["good", "partial", "garbled", "wrong"]
SOUND: frozenset[Verdict] = frozenset({"good", "partial"})


class JudgedRewrite(Settings):
    """One line of a file of verdicts. Each edit is `[start, end, insert]` on the turn's text."""

    dialogue_id: str
    turn_index: int
    edits: tuple[tuple[int, int, str], ...]
    verdict: Verdict
    labelled_by: str | None = None
