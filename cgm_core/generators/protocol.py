"""What `Rewriter` and training ask of a generator. Tokens, caches and batches stay inside it."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor, device

from cgm_core.candidates import Candidate
from schemas import Example
from schemas.settings import Policy


class Request(NamedTuple):
    example: Example
    policy: Policy | None = None
    # Where the text as it stands is less likely than this, give the best rewrite that differs.
    insist_below: float = 0.0
    candidates: int = 1  # the most that are wanted
    proposals: tuple[str, ...] = ()  # other models' rewrites, for the generator to score


# The likeliest candidate comes first.
Answer = tuple[Candidate, ...] | Exception
Answers = list[tuple[Request, Answer]]


class Queue(Protocol):
    """Takes requests at any time, and answers each once, in any order."""

    @property
    def hungry(self) -> bool:
        """Whether the next batch has room for more requests than are waiting."""

    def submit(self, request: Request) -> None: ...

    def advance(self) -> Answers:
        """Do one batch of work."""


class Generator(Protocol):
    def fit(self, example: Example) -> Example:
        """`example` with as much of its history as the generator reads."""

    def takes(self, example: Example) -> bool:
        """Whether a fitted example is short enough to be rewritten."""

    def is_visible(self, word: str) -> bool:
        """Whether the generator can write `word` back."""

    def prepare(self, where: device, precision: str) -> None:
        """Become ready to rewrite. It can no longer be trained."""

    def queue(self, beams: int, edits_only: bool) -> Queue:
        """With `edits_only`, a generator that can do so keeps its output to edits of the text."""


class Learner(Generator, Protocol):
    """A generator that `cgm train` can train a turn at a time. It is a torch module too."""

    def lesson(self, request: Request, reference: str, copied_weight: float = 1.0) -> Any:
        """What `loss` needs to teach `reference`, with its cost as `len`; None if it cannot."""

    def loss(self, batch: Sequence[Any]) -> Tensor: ...
