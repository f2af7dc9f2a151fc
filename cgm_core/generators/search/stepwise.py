"""The generator protocol, for any model that writes a token at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import partial
from typing import cast

from torch import device, nn

from cgm_core.generators.protocol import Request
from cgm_core.generators.search.batched import BatchedDecoder, Search
from cgm_core.generators.search.beam import beam_search
from cgm_core.generators.search.greedy import greedy
from cgm_core.generators.search.queue import TokenQueue
from cgm_core.generators.search.tokens import Decoder, Prompt, Prompting, StepModel
from schemas import Example

GPU_ROWS = 256
# Far past any budget of tokens. Tokenizing takes over a hundred bytes a character.
MOST_CHARACTERS = 100_000


def token_weights(prompt: Prompt, target: Sequence[int], copied_weight: float) -> list[float]:
    """In the loss. A token counts whole if it is new, or is the first to follow a change."""
    weights, text = [1.0] * len(target), [*prompt.text_ids, target[-1]]
    matcher = SequenceMatcher(None, text, target, autojunk=False)
    for source, start, size in matcher.get_matching_blocks():
        for place in range(start + bool(source or start), start + size):
            weights[place] = copied_weight
    return weights


@dataclass(frozen=True)
class Lesson:
    prompt: Prompt
    target: Sequence[int]
    copied_weight: float = 1.0

    @property
    def weights(self) -> list[float]:
        return token_weights(self.prompt, self.target, self.copied_weight)

    def __len__(self) -> int:
        return len(self.prompt.ids) + len(self.target)


class Stepwise(nn.Module):
    """A subclass gives a prompter, and the methods of `StepModel`."""

    prompter: Prompting
    cpu_rows: int  # in a padded batch

    @property
    def device(self) -> device:
        return next(self.parameters()).device

    def fit(self, example: Example) -> Example:
        if len(example.text) > MOST_CHARACTERS:
            return Example((), example.text)
        return self.prompter.fit(
            Example(tuple(said[:MOST_CHARACTERS] for said in example.history), example.text)
        )

    def takes(self, example: Example) -> bool:
        return len(example.text) <= MOST_CHARACTERS and self.prompter.fits(
            self.prompter.build(example)
        )

    def is_visible(self, word: str) -> bool:
        return self.prompter.is_visible(word)

    def queue(self, beams: int, edits_only: bool = False) -> TokenQueue:
        return TokenQueue(self.prompter, self.decoder(beams))

    def search(self, beams: int) -> Search:
        model = cast(StepModel, self)
        return partial(beam_search, model, width=beams) if beams > 1 else partial(greedy, model)

    def decoder(self, beams: int) -> Decoder:
        rows = GPU_ROWS if self.device.type == "cuda" else self.cpu_rows
        return BatchedDecoder(self.search(beams), max(1, rows // beams))

    def lesson(self, request: Request, reference: str, copied_weight: float = 1.0) -> Lesson | None:
        prompt = self.prompter.build(request.example, request.policy)
        target = self.prompter.target(prompt, reference)
        if target is None or len(target) > prompt.max_output or not self.prompter.fits(prompt):
            return None
        return Lesson(prompt, target, copied_weight)
