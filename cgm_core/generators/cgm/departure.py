"""The best rewrite that differs from the text.

In a long turn the chance of an edit is spread over many places, and at none is it above one half,
so greedy decoding would copy the turn. Here the output leaves the text where that is likeliest.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from cgm_core.generators.cgm.network import CGM
from cgm_core.generators.search.batched import Search
from cgm_core.generators.search.stepwise import Lesson
from cgm_core.generators.search.tokens import Decoded, Prompt, Segment


def opening(prompt: Prompt, probabilities: Tensor, end_id: int) -> Decoded:
    """The output up to its first new token; or the whole text, if that is likely enough.

    `probabilities` [T + 1, V] are those before each of the text's T tokens, and after the last.
    """
    text = [*prompt.text_ids, end_id]
    copying = probabilities[range(len(text)), text]
    chances = copying.tolist()
    unchanged = math.prod(chances)
    if not unchanged < prompt.insist_below:
        return Decoded(tuple(text[:-1]), tuple(chances), unchanged)
    reached = torch.cat([copying.new_ones(1), copying[:-1].cumprod(0)])
    place = int((reached * (1 - copying)).argmax())
    others = probabilities[place].clone()
    others[[text[place], end_id]] = -1
    token = int(others.argmax())
    return Decoded((*text[:place], token), (*chances[:place], float(others[token])), unchanged)


@torch.inference_mode()
def insisting(model: CGM, search: Search, prompts: Sequence[Prompt]) -> list[Decoded]:
    """Run `search` on from the opening of each prompt that insists."""
    openings = dict.fromkeys(prompts, Decoded((), ()))
    if copies := [Lesson(p, (*p.text_ids, model.end_id)) for p in prompts if p.insist_below]:
        tables = model.along(copies).split([len(copy.target) for copy in copies])
        for copy, table in zip(copies, tables, strict=True):
            openings[copy.prompt] = opening(copy.prompt, table, model.end_id)
    begun = {p: _followed_by(p, start.ids) for p, start in openings.items() if not start.ended}
    for prompt, rest in zip(begun, search(list(begun.values())) if begun else [], strict=True):
        ids, chances, unchanged = openings[prompt]
        openings[prompt] = Decoded(ids + rest.ids, chances + rest.probabilities, unchanged)
    return [openings[prompt] for prompt in prompts]


def _followed_by(prompt: Prompt, ids: tuple[int, ...]) -> Prompt:
    return replace(
        prompt,
        ids=prompt.ids + ids,
        segments=prompt.segments + (Segment.FRAME,) * len(ids),
        added_tokens=prompt.added_tokens - len(ids),
    )
