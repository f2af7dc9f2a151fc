"""What the benchmarks of the decoder share: its prompts, its loop, and a race with its peers."""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import Any

from benchmarks.bench import header, row
from cgm_core import Turn
from cgm_core.generators.cgm.codec import Codec
from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.cgm.edit_decoder import EditDecoder
from cgm_core.generators.search.tokens import Decoded, Prompt
from cgm_core.rewriting.history import History
from cgm_core.text.focus import Focus
from cgm_core.training.start import USUAL_INSIST_BELOW
from schemas.checkpoint import CheckpointConfig


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def follow_ups(
    config: CheckpointConfig, prompter: Any, dialogue: Sequence[Turn]
) -> Iterator[tuple[Turn, Focus, Prompt]]:
    """The history holds references where there are any, so that no prompt depends on a decoder."""
    shape, insist_below = config.generator, config.calibration.insist_below or USUAL_INSIST_BELOW
    history = History(shape.window, shape.history, shape.focus, shape.window_step)
    for turn in dialogue:
        if turn.role == "user" and (focus := history.focus_on(turn.text)).text.strip():
            example = prompter.fit(history.example(focus.text))
            if example.history and prompter.fits(
                prompt := prompter.build(example, config.told("full"))
            ):
                yield turn, focus, replace(prompt, insist_below=insist_below)
        history.add(turn, turn.reference)


def decode(
    model: CopyLM, codec: Codec, dialogues: Sequence[Sequence[Prompt]]
) -> dict[Prompt, Decoded]:
    """As in a job: the cache starts empty, and each turn waits for the one before it."""
    decoder, outputs = EditDecoder(model, codec), {}
    ready = deque(map(iter, dialogues))
    waiting: dict[Prompt, list[Iterator[Prompt]]] = {}
    while ready or waiting:
        while ready and decoder.hungry:
            if prompt := next(rest := ready.popleft(), None):
                decoder.submit(prompt)
                waiting.setdefault(prompt, []).append(rest)
        for prompt, made in decoder.advance():
            if isinstance(made, Exception):
                raise made
            outputs[prompt] = made[0]
            ready.appendleft(waiting[prompt].pop())
            if not waiting[prompt]:
                del waiting[prompt]
    return outputs


def at_best_batch_size(
    run: Callable[[Sequence[Prompt]], list[Any]], prompts: Sequence[Prompt], sizes: Sequence[int]
) -> tuple[float, dict[Prompt, Any]]:
    """Peers get their prompts sorted by length, which spares them most padding."""
    ordered = sorted(prompts, key=lambda prompt: len(prompt.ids))

    def in_batches(size: int) -> dict[Prompt, Any]:
        outputs = [o for i in range(0, len(ordered), size) for o in run(ordered[i : i + size])]
        return dict(zip(ordered, outputs, strict=True))

    run(ordered[:2])
    runs = {size: timed(partial(in_batches, size)) for size in sizes}
    print("seconds by batch size:", {size: round(run[0], 1) for size, run in runs.items()})
    return min(runs.values(), key=lambda run: run[0])


def print_rates(turns: int, rounds: Mapping[str, Sequence[float]]) -> None:
    """From the seconds of each decoder in each round."""
    header("decoder", "turns/s", "range", "against generate")
    for name, seconds in rounds.items():
        spread = f"{turns / max(seconds):.2f} to {turns / min(seconds):.2f}"
        ratio = median(rounds["generate"]) / median(seconds)
        row(name, f"{turns / median(seconds):.2f}", spread, f"{ratio:.2f}x")
