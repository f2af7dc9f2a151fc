"""Each `--effort`: the whole job's speed against transformers' `generate`, and its quality.

pip install bm25s PyStemmer matplotlib
python -m benchmarks.efforts "$CGM_DATA" [--cpu NAME --plot docs/efforts.svg] [--device cuda]
"""

import argparse
from functools import partial
from pathlib import Path
from random import Random
from typing import get_args

import matplotlib.pyplot as plt
import torch

from benchmarks import peers
from benchmarks.bench import DEV_SETS, Bench, Dialogues, figures, header, row
from benchmarks.decoding import at_best_batch_size
from benchmarks.job import cost_of
from benchmarks.quality import REAL_FIGURES, REAL_SETS
from benchmarks.search import Search
from benchmarks.speed import choose_dialogues, load, prompts_of
from cgm_core.kernels.precision import choose_device, choose_precision
from schemas.settings import Effort

EFFORTS = get_args(Effort)
# Of Schema-Guided Dialogue: enough to keep each busy for half a minute or so.
TIMED_TURNS = {"fast": 3000, "balanced": 900, "best": 400}
GENERATED_TURNS = 64

ByEffort = dict[str, float]


def generate_rate(bench: Bench, dialogues: Dialogues, device: str) -> float:
    """Turns a second."""
    checkpoint = load(bench.model, device)
    prompts = [prompt for dialogue in prompts_of(checkpoint, dialogues) for prompt in dialogue]
    prompts = Random(0).sample(prompts, GENERATED_TURNS)
    run = partial(peers.generate, checkpoint.generator, checkpoint.generator.prompter.end_id)
    return len(prompts) / at_best_batch_size(run, prompts, [16, 32])[0]


def speed(bench: Bench, name: str, logs: dict[str, Dialogues], device: str) -> ByEffort:
    """Only follow-ups count as turns: an opening needs no model."""
    plain, rates = generate_rate(bench, logs["fast"], device), {}
    header(name, "follow-ups", "a second", "against `generate`", "peak GB")
    row("`generate`", GENERATED_TURNS, f"{plain:.2f}", "1.0x", "")
    for effort, dialogues in logs.items():
        flags = "--effort", effort, "--device", device, "--model", bench.model or "default"
        seconds, peak = cost_of(dialogues, *flags)
        turns = sum(turn.role == "user" for dialogue in dialogues for turn in dialogue[1:])
        rates[effort] = rate = turns / seconds
        row(effort, turns, f"{rate:.1f}", f"{rate / plain:.1f}x", f"{peak / 1e9:.2f}")
    return rates


def quality(bench: Bench, device: str) -> dict[str, ByEffort]:
    """Gives the F1 of each kind of log."""
    search = Search(bench.data)
    f1: dict[str, ByEffort] = {"real chats": {}, "research sets": {}}
    real_names = (f"real: {name}" for name in REAL_FIGURES.values())
    header("effort", *real_names, "research: F1", "search: share of the LLM's gain")
    for effort in EFFORTS:
        run = partial(bench.run, effort=effort, device=device)
        real = [p for name in REAL_SETS for _, p in run(bench.read(name))]
        tidy = [p for name in DEV_SETS for _, p in run(bench.read(name), policy="minimal")]
        for kind, predictions in zip(f1, (real, tidy), strict=True):
            f1[kind][effort] = float(*figures(predictions, ["restored_f1"]))
        gain = search.share_of_gain(search.rewritten(bench.rewriter(effort=effort, device=device)))
        row(effort, *figures(real, REAL_FIGURES), f1["research sets"][effort], f"{gain:.0%}")
    return f1


def plot(rates: ByEffort, f1: dict[str, ByEffort], machine: str, path: Path) -> None:
    plt.rcParams |= {"svg.fonttype": "none", "svg.hashsalt": "efforts"}
    figure, axes = plt.subplots(figsize=(6.4, 3.6), layout="constrained")
    for kind, scores in f1.items():
        axes.plot([rates[e] for e in EFFORTS], [scores[e] for e in EFFORTS], "o-", label=kind)
    axes.set(xscale="log", ylim=(0, 60), ylabel="F1 of the restored words")
    axes.set_xlabel(f"follow-ups of Schema-Guided Dialogue a second, whole job\n{machine}")
    axes.set_xticks(list(rates.values()), [f"{e}\n{rate:.0f}" for e, rate in rates.items()])
    axes.minorticks_off()
    axes.legend(loc="lower left")
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cpu", default="", help="the machine's name, for the plot")
    parser.add_argument("--plot", type=Path)
    arguments = parser.parse_args()
    bench, device = Bench(arguments.data, arguments.model), arguments.device
    precision = choose_precision("auto", choose_device(device))
    print(machine := f"{arguments.cpu or device}, {torch.get_num_threads()} threads, {precision}")

    sgd = partial(choose_dialogues, str(arguments.data / "logs/sgd.jsonl.gz"))
    rates = speed(bench, "sgd", {effort: sgd(n) for effort, n in TIMED_TURNS.items()}, device)
    real = [dialogue for name in REAL_SETS for dialogue in bench.read(name)]
    speed(bench, "real chats", dict.fromkeys(EFFORTS, real), device)
    f1 = quality(bench, device)
    if arguments.plot:
        plot(rates, f1, machine, arguments.plot)


if __name__ == "__main__":
    main()
