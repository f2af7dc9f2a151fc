"""Runs the edit searches of many turns together, by speculative decoding on a prefix cache.

Shapes are named in `heads`, with N the positions that a pass scores.
"""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

import torch

from cgm_core.generators.cgm.budget import Budget
from cgm_core.generators.cgm.codec import Codec
from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.cgm.edit_search import EditSearch, NextToken, token_keys
from cgm_core.generators.cgm.heads import Memory
from cgm_core.generators.cgm.packed import FAMILIES
from cgm_core.generators.cgm.prefix_cache import Path, PrefixCache, Rereader
from cgm_core.generators.search.tokens import Decoded, Finished, Prompt
from cgm_core.kernels.isolation import in_isolation
from cgm_core.kernels.tensors import Ragged, joined, padded
from cgm_core.kernels.transfers import fetching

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
        self._key = token_keys(codec.end_id, codec.spelling)
        self._budget = budget or Budget.of(model.device)
        cells = min(self._budget.cells(model), 32 * self._budget.pass_tokens)
        self._new_cache = PrefixCache if model.lm.config.model_type in FAMILIES else Rereader
        self._cache = self._new_cache(model, cells)
        self._waiting: deque[Prompt] = deque()
        self._waiting_tokens = 0
        self._live: list[Row] = []

    @property
    def hungry(self) -> bool:
        """Few dialogues are kept open, so that each is still cached at its next turn."""
        return self._waiting_tokens < self._budget.pass_tokens

    def submit(self, prompt: Prompt) -> None:
        self._waiting.append(prompt)
        self._waiting_tokens += len(prompt.ids)

    def advance(self) -> Finished:
        """One step, for new prompts and unfinished turns together."""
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
            search = EditSearch(self._waiting.popleft(), self._codec.end_id, self._key)
            rows.append(Row(search))
            self._waiting_tokens -= len(prompt.ids)
            unread += self._cache.unread(prompt.ids) + len(search.text)
            scored += len(search.text)
        return rows

    @torch.inference_mode()
    def _step(self, rows: Sequence[Row]) -> list[tuple[Decoded, ...] | None]:
        """For each turn its candidates, or None while its search goes on."""
        searching = [row for row in rows if row.search.live]
        size = self._budget.draft_size(sum(len(row.search.live) for row in searching))
        passes = math.ceil(len(searching) / self._budget.pass_turns)
        finish_earlier = None
        for index in range(passes):
            # The device gets its next pass before the host searches in the results of the last.
            finish = self._start(searching[index::passes], size)
            if finish_earlier:
                finish_earlier()
            finish_earlier = finish
        if finish_earlier:
            finish_earlier()
        return [None if row.search.live else self._outputs(row.search) for row in rows]

    def _start(self, rows: list[Row], draft_size: int) -> Callable[[], None]:
        """Gives the device a pass. Only the function that it returns waits for the device."""
        live = [(row, hypothesis) for row in rows for hypothesis in row.search.live]
        drafts = [row.search.draft(hypothesis, draft_size) for row, hypothesis in live]
        paths = self._cache.read(
            [(r.search.prompt.ids, h.ids + d) for (r, h), d in zip(live, drafts, strict=True)]
        )
        pairs = zip(live, paths, strict=True)
        self._remember([(row, path) for (row, _), path in pairs if row.memory is None])
        cells = [path[-len(draft) - 1 :] for path, draft in zip(paths, drafts, strict=True)]
        scored = self._score([row for row, _ in live], cells, drafts)

        def finish() -> None:
            guesses, distributions = iter(drafts), scored()
            for row in rows:
                count = len(row.search.live)
                row.search.advance(list(islice(guesses, count)), list(islice(distributions, count)))

        return finish

    def _remember(self, new: list[tuple[Row, Path]]) -> None:
        """The copy head's keys are made once for each turn."""
        if not new:
            return
        prompts = [row.search.prompt for row, _ in new]
        sizes = [len(prompt.ids) for prompt in prompts]
        hidden = self._cache.states([p[:size] for (_, p), size in zip(new, sizes, strict=True)])
        unpad = Ragged(sizes, hidden.device).unpad
        tables = (unpad(table).split(sizes) for table in self._model.memory_of(prompts, hidden))
        for (row, _), *own in zip(new, *tables, strict=True):
            row.memory = Memory(*own)

    def _memory(self, rows: list[Row]) -> Memory:
        prompts = Ragged([len(row.search.prompt.ids) for row in rows], self._model.device)
        tables = zip(*(row.memory or () for row in rows), strict=True)
        ids, segments, keys = (prompts.pad(torch.cat(table)) for table in tables)
        return Memory.of(ids, segments * prompts.present, keys)

    def _score(
        self, rows: list[Row], cells: list[Path], drafts: list[tuple[int, ...]]
    ) -> Callable[[], Iterator[list[NextToken]]]:
        """Only the few probabilities that a search reads go to the host."""
        device, sizes = self._model.device, list(map(len, cells))
        table = self._model.probabilities(self._cache.states(cells), self._memory(rows), sizes)
        texts = padded([row.search.text for row in rows], device)[Ragged(sizes, device).owners]
        guesses = joined(((*draft, 0) for draft in drafts), device)[:, None]
        top = table.topk(TOKENS_CONSIDERED)
        fetch = fetching(top.indices, top.values, table.gather(1, texts), table.gather(1, guesses))

        def distributions() -> Iterator[list[NextToken]]:
            tokens, chances, of_text, of_draft = fetch()
            for row, size, end in zip(rows, sizes, accumulate(sizes), strict=True):
                own, width = slice(end - size, end), len(row.search.text)
                columns = tokens[own], chances[own], of_text[own, :width], of_draft[own, 0]
                yield list(map(NextToken, *(column.tolist() for column in columns)))

        return distributions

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
