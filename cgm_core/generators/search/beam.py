"""Beam search. Scores are whole-sequence probabilities, so a width of 1 is greedy."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch

from cgm_core.generators.search.tokens import Decoded, Prompt, StepModel


class Hypothesis(NamedTuple):
    score: float
    output: Decoded
    prompt: int
    parent: int  # the row of the model's state that it grew from

    def extended(self, token: int, chance: float, end_id: int, row: int) -> "Hypothesis":
        ids = self.output.ids if token == end_id else (*self.output.ids, token)
        output = Decoded(ids, (*self.output.probabilities, chance))
        score = self.score + (math.log(chance) if chance else -math.inf)
        return Hypothesis(score, output, self.prompt, row)


@torch.inference_mode()
def beam_search(model: StepModel, prompts: Sequence[Prompt], width: int) -> list[Decoded]:
    live = [Hypothesis(0.0, Decoded((), ()), index, index) for index in range(len(prompts))]
    best: dict[int, Hypothesis] = {}
    probabilities, state = model.prefill(prompts)
    while True:
        top = probabilities.topk(min(width, probabilities.shape[1]))  # [live hypotheses, width]
        chances, tokens = top.values.tolist(), top.indices.tolist()
        grown: dict[int, list[Hypothesis]] = {}
        for row, hypothesis in enumerate(live):
            grown.setdefault(hypothesis.prompt, []).extend(
                hypothesis.extended(token, chance, model.end_id, row)
                for token, chance in zip(tokens[row], chances[row], strict=True)
            )

        live = []
        for index, candidates in grown.items():
            for candidate in sorted(candidates, key=lambda c: -c.score)[:width]:
                # Scores only fall, so nothing below a finished hypothesis can overtake it.
                if index in best and candidate.score <= best[index].score:
                    break
                if candidate.output.ended or len(candidate.output.ids) >= prompts[index].max_output:
                    best[index] = candidate
                else:
                    live.append(candidate)
        if not live:
            return [best[index].output for index in range(len(prompts))]
        state.select(top.indices.new_tensor([hypothesis.parent for hypothesis in live]))
        probabilities = model.step(top.indices.new_tensor([h.output.ids[-1] for h in live]), state)
