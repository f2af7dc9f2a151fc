"""Runs the edit searches of many turns together, by speculative decoding on a prefix cache.

Shapes are named in `heads`, with N the positions that a pass scores.
"""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from cgm_core.generators.cgm.budget import Budget
from cgm_core.generators.cgm.codec import Codec
from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.cgm.edit_search import EditSearch, NextToken
from cgm_core.generators.cgm.heads import Memory
from cgm_core.generators.cgm.packed import FAMILIES
from cgm_core.generators.cgm.prefix_cache import PrefixCache, Rereader
from cgm_core.generators.search.tokens import Decoded, Finished, Prompt
from cgm_core.kernels.isolation import in_isolation
from cgm_core.kernels.tensors import padded

TOKENS_CONSIDERED = 4
# Of a pass's tokens, so that its table of [N, V] probabilities stays small.
SHARE_SCORED = 0.5


@dataclass
class Row:
    search: EditSearch
    memory: Memory | None = None  # without the batch's dimension


class EditDecoder:
    def __init__(self, model: CopyLM, codec: Codec, budget: Budget | None = None) -> None:
        self._model, self._codec = model, codec
        self._budget = budget or Budget.of(model.device)
        cells = min(self._budget.cells(model), 32 * self._budget.pass_tokens)
        self._new_cache = PrefixCache if model.lm.config.model_type in FAMILIES else Rereader
        self._cache = self._new_cache(model, cells)
        self._waiting: deque[Prompt] = deque()
        self._live: list[Row] = []

    @property
    def hungry(self) -> bool:
        """Few dialogues are kept open, so that each is still cached at its next turn."""
        return sum(len(prompt.ids) for prompt in self._waiting) < self._budget.pass_tokens

    def submit(self, prompt: Prompt) -> None:
        self._waiting.append(prompt)

    def advance(self) -> Finished:
        """One pass, over new prompts and unfinished turns together."""
        rows, self._live = self._live + self._admit(), []
        finished: Finished = []
        for row, outputs in zip(rows, in_isolation(self._step, rows), strict=True):
            if outputs is None:
                self._live.append(row)
            else:
                finished.append((row.search.prompt, outputs))
        return finished

    def _admit(self) -> list[Row]:
        rows: list[Row] = []
        room = self._cache.size - sum(_cells(row.search.prompt) for row in self._live)
        unread = scored = 0
        most = self._budget.pass_tokens
        while self._waiting and unread < most and scored < SHARE_SCORED * most:
            prompt = self._waiting[0]
            if (room := room - _cells(prompt)) < 0:
                if rows or self._live:
                    break
                self._cache = self._new_cache(self._model, _cells(prompt))
            search = EditSearch(self._waiting.popleft(), self._codec.end_id, self._codec.spelling)
            rows.append(Row(search))
            unread += self._cache.unread(prompt.ids) + len(search.text)
            scored += len(search.text)
        return rows

    @torch.inference_mode()
    def _step(self, rows: Sequence[Row]) -> list[tuple[Decoded, ...] | None]:
        """For each turn its candidates, or None while its search goes on."""
        if searching := [row for row in rows if row.search.live]:
            self._search(searching)
        return [None if row.search.live else self._outputs(row.search) for row in rows]

    def _search(self, rows: list[Row]) -> None:
        live = [(row, hypothesis) for row in rows for hypothesis in row.search.live]
        size = self._budget.draft_size(len(live))
        drafts = [row.search.draft(hypothesis, size) for row, hypothesis in live]
        paths = self._cache.read(
            [(*r.search.prompt.ids, *h.ids, *d) for (r, h), d in zip(live, drafts, strict=True)]
        )
        pairs = zip(live, paths, strict=True)
        self._remember([(row, path) for (row, _), path in pairs if row.memory is None])
        cells = [path[-len(draft) - 1 :] for path, draft in zip(paths, drafts, strict=True)]
        distributions = iter(self._distributions([row for row, _ in live], cells, drafts))
        guesses = iter(drafts)
        for row in rows:
            count = len(row.search.live)
            row.search.advance(list(islice(guesses, count)), list(islice(distributions, count)))

    def _remember(self, new: list[tuple[Row, list[int]]]) -> None:
        """The copy head's keys are made once for each turn."""
        if not new:
            return
        prompts = [row.search.prompt for row, _ in new]
        hidden = self._cache.states([path[: len(row.search.prompt.ids)] for row, path in new])
        memory = self._model.memory_of(prompts, hidden)
        for index, (row, _) in enumerate(new):
            row.memory = Memory(*(table[index, : len(prompts[index].ids)] for table in memory))

    def _distributions(
        self, rows: list[Row], cells: list[list[int]], drafts: list[tuple[int, ...]]
    ) -> list[list[NextToken]]:
        """The host waits for the device twice, however many rows there are."""
        device = self._model.device
        memories = zip(*(row.memory or () for row in rows), strict=True)
        memory = Memory(*(pad_sequence(list(tables), batch_first=True) for tables in memories))
        table = self._model.probabilities(self._cache.states(cells), memory, list(map(len, cells)))
        sought = [
            (guess, *row.search.text)
            for row, draft in zip(rows, drafts, strict=True)
            for guess in (*draft, 0)
        ]
        top = table.topk(TOKENS_CONSIDERED)
        chances: Tensor = torch.cat([top.values, table.gather(1, padded(sought, device))], 1)
        distributions = (
            NextToken(
                top=list(zip(tokens, values, strict=False)),
                of_text=values[TOKENS_CONSIDERED + 1 :][: len(ids) - 1],
                of_draft=values[TOKENS_CONSIDERED],
            )
            for tokens, values, ids in zip(
                top.indices.tolist(), chances.tolist(), sought, strict=True
            )
        )
        return [list(islice(distributions, len(own))) for own in cells]

    def _outputs(self, search: EditSearch) -> tuple[Decoded, ...]:
        ranked = sorted(search.finished, key=lambda h: (bool(h.forced), -math.prod(h.chances)))
        return tuple(
            Decoded(
                one.ids[: -1 if one.ids[-1] == self._codec.end_id else None],
                one.chances,
                search.unchanged,
                is_proposal=bool(one.forced),
            )
            for one in ranked
        )


def _cells(prompt: Prompt) -> int:
    """The most that a turn can hold at once."""
    return len(prompt.ids) + (prompt.candidates + len(prompt.proposals)) * (prompt.max_output + 1)
