"""What came back for one turn. A run's folder stores these fields."""

from typing import Literal, NamedTuple

Flaw = Literal["cut off", "empty", "unreadable"]


class Reply(NamedTuple):
    server: str
    text: str | None  # the whole rewrite; None where the server declined the request
    ended: bool = False
    prompt_tokens: int = 0
    answer_tokens: int = 0
    is_estimate: bool = False  # the server gave no count of tokens
    flaw: Flaw | None = None
    why_declined: str = ""
