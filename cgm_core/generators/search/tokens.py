"""What decoders need of a model, and what `Rewriter` needs of a decoder."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from torch import Tensor

from cgm_core.generators.cgm.prompter import Prompt


class Decoded(NamedTuple):
    ids: tuple[int, ...]  # without the end token
    probabilities: tuple[float, ...]  # of each token chosen, the end token included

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


Finished = list[tuple[Prompt, Decoded | Exception]]


class Decoder(Protocol):
    """Takes prompts at any time, and hands each back once, in any order."""

    @property
    def hungry(self) -> bool:
        """Whether the next batch has room for more prompts than are waiting."""

    def submit(self, prompt: Prompt) -> None: ...

    def advance(self) -> Finished:
        """Do one batch of work."""
