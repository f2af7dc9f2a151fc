"""The tuned decoder against transformers, CTranslate2 and the machine's limit, in one run.

pip install ctranslate2
python -m benchmarks.speed "$CGM_DATA/logs/sgd.jsonl.gz" [--turns 200] [--device cuda]
"""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from random import Random
from statistics import median
from typing import Any

import torch

from benchmarks import peers
from benchmarks.bench import header, row
from cgm_core import Turn
from cgm_core.checkpoint.contents import locate
from cgm_core.generators.cgm.network import CGM
from cgm_core.generators.cgm.speculative import SpeculativeDecoder
from cgm_core.generators.search.tokens import Decoded, Prompt
from cgm_core.kernels.precision import choose_device
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.data.samples import samples_of
from pipelines.readers import ReadSettings, read_dialogues


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def choose_dialogues(path: str, turns: int) -> list[list[Turn]]:
    """Random dialogues with about `turns` user turns that have history."""
    dialogues, chosen = read_dialogues([path], ReadSettings())[0], []
    for dialogue in Random(0).sample(dialogues, len(dialogues)):
        if turns > 0:
            chosen.append(dialogue)
            turns -= sum(turn.role == "user" for turn in dialogue[1:])
    return chosen


def prompts_of(checkpoint: Checkpoint, dialogues: list[list[Turn]]) -> list[Prompt]:
    """On raw history, so that every decoder gets the same prompts."""
    marked = [
        [replace(t, reference=t.text if t.role == "user" else None) for t in d] for d in dialogues
    ]
    prompter = checkpoint.generator.prompter
    samples = samples_of(marked, checkpoint.config.generator.window)
    return [prompter.build(prompter.fit(sample.example)) for sample in samples if sample.history]


def tuned(model: CGM, prompts: Sequence[Prompt]) -> dict[Prompt, Decoded]:
    decoder, outputs = SpeculativeDecoder(model), []
    for prompt in prompts:
        decoder.submit(prompt)
    while len(outputs) < len(prompts):
        outputs += decoder.advance()
    return dict(outputs)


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


def limit(model: CGM, prompts: Sequence[Prompt], lengths: dict[Prompt, int]) -> tuple[float, float]:
    """Seconds for the matrix products alone, and the machine's best matrix rate in FLOP/s."""
    head = model.lm.get_output_embeddings().weight
    embeddings = {m.weight for m in model.lm.modules() if isinstance(m, torch.nn.Embedding)}
    layers = sum(w.numel() for w in model.lm.base_model.parameters() if w not in embeddings)
    outputs = sum(lengths[prompt] for prompt in prompts)
    tokens = sum(len(prompt.ids) - 1 for prompt in prompts) + outputs
    matrix = head.new_empty(2048, 2048).normal_()
    rate = 2 * 2048**3 / min(timed(lambda: (matrix @ matrix)[0, 0].item())[0] for _ in range(10))
    return 2 * (layers * tokens + head.numel() * outputs) / rate, rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 16, 32])
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()

    checkpoint, device = Checkpoint.load(locate(None)), choose_device(arguments.device)
    checkpoint.prepare(device, "fp32" if device.type == "cpu" else "auto")
    model, dialogues = checkpoint.generator, choose_dialogues(arguments.log, arguments.turns)
    prompts = prompts_of(checkpoint, dialogues)
    ours = tuned(model, prompts)
    lengths = {prompt: len(output.probabilities) for prompt, output in ours.items()}
    backbone = checkpoint.config.generator.backbone.name
    ctranslate2 = peers.ctranslate2_for(model, backbone, lengths)
    best = partial(at_best_batch_size, prompts=prompts, sizes=arguments.batch_sizes)

    # The decoders take turns, so that a slow spell of the machine does not fall on one alone.
    rounds: dict[str, list[float]] = defaultdict(list)
    for _ in range(arguments.rounds):
        taken, theirs = best(partial(peers.generate, model))
        rounds["generate"].append(taken)
        rounds["CTranslate2 fp32"].append(best(ctranslate2)[0])
        rounds["tuned, no gate"].append(timed(partial(tuned, model, prompts))[0])
        taken, rate = limit(model, prompts, lengths)
        rounds["the limit"].append(taken)

    count = len(prompts)
    print(
        f"{count} turns of {sum(len(p.ids) for p in prompts) / count:.0f} prompt and "
        f"{sum(lengths[p] for p in prompts) / count:.0f} output tokens; {device}, "
        f"{torch.get_num_threads()} threads, {rate / 1e9:.0f} GFLOP/s; "
        f"{sum(ours[p].ids == theirs[p] for p in prompts)} outputs equal generate's"
    )
    header("decoder", "turns/s", "range", "against generate")
    for name, seconds in rounds.items():
        spread = f"{count / max(seconds):.2f} to {count / min(seconds):.2f}"
        ratio = median(rounds["generate"]) / median(seconds)
        row(name, f"{count / median(seconds):.2f}", spread, f"{ratio:.2f}x")


if __name__ == "__main__":
    main()
