"""A decoder that runs greedy or beam search on padded batches of like lengths."""

from collections.abc import Callable, Sequence

from cgm_core.generators.search.tokens import Decoded, Finished, Prompt
from cgm_core.kernels.isolation import in_isolation

Search = Callable[[Sequence[Prompt]], list[Decoded]]


class BatchedDecoder:
    def __init__(self, search: Search, batch_size: int) -> None:
        self._search, self._batch_size = search, batch_size
        self._waiting: list[Prompt] = []

    @property
    def hungry(self) -> bool:
        return len(self._waiting) < self._batch_size

    def submit(self, prompt: Prompt) -> None:
        self._waiting.append(prompt)

    def advance(self) -> Finished:
        self._waiting.sort(key=lambda prompt: len(prompt.ids))
        batch, self._waiting = self._waiting[: self._batch_size], self._waiting[self._batch_size :]
        outputs = in_isolation(lambda prompts: [(one,) for one in self._search(prompts)], batch)
        return list(zip(batch, outputs, strict=True))
