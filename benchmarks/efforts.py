"""Each `--effort`: the whole job's speed against transformers' `generate`, and its memory.

python -m benchmarks.efforts "$CGM_DATA" [--sets NAME...] [--turns 250] [--device cuda]
"""

import argparse
from functools import partial
from pathlib import Path
from random import Random
from typing import get_args

import torch

from benchmarks import peers
from benchmarks.bench import Bench, Dialogues, header, row
from benchmarks.decoding import at_best_batch_size
from benchmarks.job import cost_of
from benchmarks.quality import REAL_SETS
from benchmarks.speed import choose_dialogues, load, prompts_of
from cgm_core.kernels.precision import choose_device, choose_precision
from schemas.settings import Effort


def generate_rate(bench: Bench, dialogues: Dialogues, turns: int, device: str) -> float:
    """Turns a second."""
    checkpoint = load(bench.model, device)
    prompts = [prompt for dialogue in prompts_of(checkpoint, dialogues) for prompt in dialogue]
    prompts = Random(0).sample(prompts, min(turns, len(prompts)))
    run = partial(peers.generate, checkpoint.generator, checkpoint.generator.prompter.end_id)
    return len(prompts) / at_best_batch_size(run, prompts, [16])[0]


def speed(bench: Bench, name: str, dialogues: Dialogues, arguments: argparse.Namespace) -> None:
    """Only follow-ups count as turns: an opening needs no model."""
    plain = generate_rate(bench, dialogues, arguments.generated, arguments.device)
    turns = sum(turn.role == "user" for dialogue in dialogues for turn in dialogue[1:])
    header(name, "follow-ups", "a second", "against `generate`", "peak GB")
    row("`generate`", min(arguments.generated, turns), f"{plain:.2f}", "1.0x", "")
    for effort in get_args(Effort):
        flags = (
            "--effort",
            effort,
            "--device",
            arguments.device,
            "--model",
            bench.model or "default",
        )
        seconds, peak = cost_of(dialogues, *flags)
        rate = turns / seconds
        row(effort, turns, f"{rate:.1f}", f"{rate / plain:.1f}x", f"{peak / 1e9:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--sets", nargs="+", default=[*REAL_SETS, "sgd"])
    parser.add_argument("--turns", type=int, default=250, help="of each set, at most")
    parser.add_argument("--generated", type=int, default=64, help="turns given to `generate`")
    arguments = parser.parse_args()
    bench, device = Bench(arguments.data, arguments.model), arguments.device
    precision = choose_precision("auto", choose_device(device))
    print(f"{device}, {torch.get_num_threads()} threads, {precision}")

    for name in arguments.sets:
        is_log = name == "sgd"
        path = arguments.data / ("logs/sgd.jsonl.gz" if is_log else f"labelled/{name}.jsonl")
        speed(bench, name, choose_dialogues(str(path), arguments.turns), arguments)


if __name__ == "__main__":
    main()
