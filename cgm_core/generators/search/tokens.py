"""Prompts and outputs as token ids, and what a decoder asks of a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from schemas import Example
from schemas.settings import Policy

MAX_TEXT_TOKENS = 256


class Segment(IntEnum):
    FRAME = 0  # markers, fixed words and padding: never copied
    HISTORY = 1
    TEXT = 2


@dataclass(frozen=True)
class Prompt:
    ids: tuple[int, ...]
    segments: tuple[Segment, ...]
    added_tokens: int
    insist_below: float = field(default=0.0, kw_only=True)
    candidates: int = field(default=1, kw_only=True)
    proposals: tuple[tuple[int, ...], ...] = field(default=(), kw_only=True)  # with end tokens

    @property
    def text_ids(self) -> list[int]:
        return [i for i, s in zip(self.ids, self.segments, strict=True) if s is Segment.TEXT]

    @cached_property
    def max_output(self) -> int:
        return self.segments.count(Segment.TEXT) + self.added_tokens


class Prompting(Protocol):
    """How a model reads examples and writes text. Each kind has a `Prompt` class of its own."""

    def is_visible(self, word: str) -> bool: ...

    def fit(self, example: Example) -> Example: ...

    def build(self, example: Example, policy: Policy | None = None) -> Prompt: ...

    def fits(self, prompt: Any) -> bool: ...

    def target(self, prompt: Any, reference: str) -> tuple[int, ...] | None: ...

    def output(self, prompt: Any, ids: Sequence[int]) -> str: ...


class Decoded(NamedTuple):
    ids: tuple[int, ...]  # without the end token
    probabilities: tuple[float, ...]  # of each token chosen, the end token included
    unchanged: float | None = None  # of the text itself, where it was measured
    is_proposal: bool = False

    @property
    def ended(self) -> bool:
        """False where the output ran out of tokens."""
        return len(self.probabilities) > len(self.ids)


class StepModel(Protocol):
    """Both methods give next-token probabilities [B, V]. A state has `select(rows)`."""

    @property
    def end_id(self) -> int: ...

    def prefill(self, prompts: Sequence[Prompt]) -> tuple[Tensor, Any]: ...

    def step(self, tokens: Tensor, state: Any) -> Tensor: ...


Finished = list[tuple[Prompt, tuple[Decoded, ...] | Exception]]


class Decoder(Protocol):
    """Takes prompts at any time, and hands each back once, in any order."""

    @property
    def hungry(self) -> bool:
        """Whether the next batch has room for more prompts than are waiting."""

    def submit(self, prompt: Prompt) -> None: ...

    def advance(self) -> Finished:
        """Do one batch of work."""
