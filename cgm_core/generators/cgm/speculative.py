"""Speculative greedy decoding of free text, on packed batches that refill as rows finish.

A rewrite is mostly a copy. So each pass feeds a guess at the next tokens, and keeps them as far as
the model would have chosen them itself: the output is greedy's, in a few passes and not a dozen.
"""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import torch
from torch import Tensor

from cgm_core.generators.cgm.budget import Budget
from cgm_core.generators.cgm.drafts import draft
from cgm_core.generators.cgm.heads import Memory
from cgm_core.generators.cgm.network import CGM
from cgm_core.generators.cgm.packed import Cache, Feed, Pass, cell_table
from cgm_core.generators.search.tokens import Decoded, Finished, Prompt
from cgm_core.kernels.isolation import in_isolation
from cgm_core.kernels.tensors import Ragged, padded

Choices = list[tuple[int, float]]


@dataclass
class Row:
    prompt: Prompt
    cells: list[int]
    ids: list[int] = field(default_factory=list)
    chances: list[float] = field(default_factory=list)
    draft: list[int] = field(default_factory=list)

    @property
    def feed(self) -> Feed:
        """What the cache lacks, and then the draft."""
        unread = self.ids[-1:] or self.prompt.ids
        length = len(self.prompt.ids) + len(self.ids) + len(self.draft)
        return Feed([*unread, *self.draft], self.cells[:length])

    def accept(self, choices: Choices, end_id: int) -> bool:
        """Keep the choices up to the first that departs from the draft. True when done."""
        for (token, chance), guess in zip(choices, [*self.draft, None], strict=False):
            self.chances.append(chance)
            if token == end_id:
                return True
            self.ids.append(token)
            if token != guess:
                break
        return len(self.ids) >= self.prompt.max_output


class SpeculativeDecoder:
    def __init__(self, model: CGM, budget: Budget | None = None) -> None:
        self._model, self._budget = model, budget or Budget.of(model.device)
        self._pass_tokens = self._budget.pass_tokens
        cells = self._budget.cells(model)
        self._cache = Cache(max(min(cells, 32 * self._pass_tokens), model.prompter.longest))
        self._waiting: deque[Prompt] = deque()
        self._waiting_tokens = 0
        self._live: list[Row] = []

    @property
    def hungry(self) -> bool:
        return self._waiting_tokens < self._pass_tokens

    def submit(self, prompt: Prompt) -> None:
        self._waiting.append(prompt)
        self._waiting_tokens += len(prompt.ids)

    def advance(self) -> Finished:
        """One pass, over new prompts and unfinished rows together: each pass reads every weight."""
        rows = self._admit() + self._resume()
        size = self._budget.draft_size(len(rows))
        for row in rows:
            room = row.prompt.max_output - len(row.ids) - 1
            row.draft = draft(row.prompt, row.ids, size)[:room]

        finished: Finished = []
        for row, choices in zip(rows, in_isolation(self._verify, rows), strict=True):
            if isinstance(choices, Exception):
                finished.append((row.prompt, choices))
            elif row.accept(choices, self._model.end_id):
                finished.append((row.prompt, (Decoded(tuple(row.ids), tuple(row.chances)),)))
            else:
                self._live.append(row)
                continue
            self._cache.release(row.cells)
        return finished

    def _admit(self) -> list[Row]:
        rows: list[Row] = []
        tokens = longest = 0
        while self._waiting and tokens < self._pass_tokens:
            prompt = self._waiting[0]
            cells = len(prompt.ids) + prompt.max_output
            size = len(prompt.ids) + len(prompt.text_ids)
            longest = max(longest, size)
            # A GPU's attention pads every row to the longest.
            if cells > self._cache.room or len(rows) * longest > 3 * self._pass_tokens:
                break
            rows.append(Row(self._waiting.popleft(), self._cache.take(cells)))
            tokens += size
            self._waiting_tokens -= len(prompt.ids)
        return rows

    def _resume(self) -> list[Row]:
        count = max(1, self._pass_tokens // (1 + self._budget.draft_tokens))
        rows, self._live = self._live[:count], self._live[count:]
        return rows

    def _verify(self, rows: Sequence[Row]) -> list[Choices]:
        try:
            return self._choose(rows)
        except torch.OutOfMemoryError:
            tokens = sum(len(row.feed.ids) for row in rows)
            self._pass_tokens = max(1, min(self._pass_tokens, tokens // 2))
            raise

    @torch.inference_mode()
    def _choose(self, rows: Sequence[Row]) -> list[Choices]:
        """The model's choice before each token of each row's draft, and after the last."""
        model, device = self._model, self._model.device
        feeds = [row.feed for row in rows]
        hidden = Pass(feeds, self._cache, model).run(model)  # [N, H]
        *starts, _ = accumulate((len(feed.ids) for feed in feeds), initial=0)
        if new := [(row, start) for row, start in zip(rows, starts, strict=True) if not row.ids]:
            self._remember(new, hidden)
        ids, segments, cells = self._prompt_tables(rows)
        memory = Memory.of(ids, segments, self._cache.read("head", cells))

        ends = [*starts[1:], len(hidden)]
        spans = [range(end - len(r.draft) - 1, end) for r, end in zip(rows, ends, strict=True)]
        sizes = list(map(len, spans))
        probabilities = model.probabilities(hidden[padded(spans, device)], memory, sizes)
        chances, tokens = probabilities.max(-1)
        best = zip(tokens.tolist(), chances.tolist(), strict=True)
        return [[next(best) for _ in span] for span in spans]

    def _remember(self, new: list[tuple[Row, int]], hidden: Tensor) -> None:
        """The copy head's keys are made in a row's first pass, and kept in its prompt's cells."""
        ids, segments, cells = self._prompt_tables([row for row, _ in new])
        spans = [range(start, start + len(row.prompt.ids)) for row, start in new]
        keys = self._model.remember(hidden[padded(spans, ids.device)], ids, segments).keys
        unpad = Ragged(list(map(len, spans)), ids.device).unpad
        self._cache.write("head", unpad(cells), unpad(keys))

    def _prompt_tables(self, rows: Sequence[Row]) -> tuple[Tensor, Tensor, Tensor]:
        """Ids, segments and cells, each [rows, longest prompt]."""
        device = self._model.device
        return (
            padded([row.prompt.ids for row in rows], device),
            padded([row.prompt.segments for row in rows], device),
            cell_table([row.cells[: len(row.prompt.ids)] for row in rows], device),
        )
