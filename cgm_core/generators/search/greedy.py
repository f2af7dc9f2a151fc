"""Plain greedy decoding on a KV cache: the reference that the other decoders are held to."""

from collections.abc import Sequence

import torch

from cgm_core.generators.search.tokens import Decoded, Prompt, StepModel


@torch.inference_mode()
def greedy(model: StepModel, prompts: Sequence[Prompt]) -> list[Decoded]:
    ids: list[list[int]] = [[] for _ in prompts]
    chances: list[list[float]] = [[] for _ in prompts]
    live = list(range(len(prompts)))
    probabilities, state = model.prefill(prompts)
    while True:
        best, tokens = probabilities.max(-1)  # [live rows]
        going_on = []
        choices = zip(live, tokens.tolist(), best.tolist(), strict=True)
        for place, (row, token, chance) in enumerate(choices):
            chances[row].append(chance)
            if token != model.end_id:
                ids[row].append(token)
                if len(ids[row]) < prompts[row].max_output:
                    going_on.append(place)
        if not going_on:
            return [Decoded(tuple(i), tuple(c)) for i, c in zip(ids, chances, strict=True)]
        if len(going_on) < len(live):
            live = [live[place] for place in going_on]
            state.select(tokens.new_tensor(going_on))
        probabilities = model.step(tokens[going_on], state)
