"""Backbones compared on real chats, each trained from the hub for the same time.

python -m benchmarks.backbones "$CGM_DATA" --gates NAME... --generators NAME... [--seconds 180]
"""

import argparse
import time
from itertools import cycle
from pathlib import Path
from random import Random

import torch

from benchmarks.bench import header, row
from cgm_core.checkpoint.backbones import describe
from cgm_core.gate.classifier import Gate, GateScores, length
from cgm_core.generators.kinds import build_generator
from cgm_core.generators.protocol import Request
from cgm_core.text.window import fit_history
from cgm_core.training.data.samples import samples_of, split_dev
from cgm_core.training.loop import in_batches
from pipelines.readers import ReadSettings, read_dialogues
from schemas.checkpoint import GateConfig, GeneratorConfig

LONGEST_TURN = 300  # characters


def train(model, batches, seconds: float) -> int:
    """Gives the number of examples seen. The rate follows the clock, since that is the budget."""
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    optimizer, start, seen = torch.optim.AdamW(weights, betas=(0.9, 0.98)), time.process_time(), 0
    for batch in cycle(batches):
        spent = (time.process_time() - start) / seconds
        if spent >= 1:
            break
        optimizer.param_groups[0]["lr"] = 7e-4 * min(10 * spent + 0.1, 1 - spent)
        model.train().loss(batch).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        seen += len(batch)
    model.eval()
    return seen


def compare_gate(name: str, training, dev, seconds: float) -> tuple[int, str]:
    gate = Gate(GateConfig(backbone=describe(name)))

    def seen(sample):
        return fit_history(sample.example, 48, lambda text: len(text.split()))

    lessons = [(seen(s), "full", GateScores(1.0, float(s.needs_rewrite))) for s in training]
    count = train(gate, in_batches(lessons, 8, lambda one: length(one[0]), 0), seconds)
    needs = torch.tensor([review.scores.need for review in gate.review([seen(s) for s in dev])])
    needy = torch.tensor([sample.needs_rewrite for sample in dev])
    return count, f"AUC {(needs[needy, None] > needs[~needy]).float().mean():.3f}"


def compare_generator(name: str, training, dev, seconds: float) -> tuple[int, str]:
    model = build_generator(GeneratorConfig(backbone=describe(name)))

    def batches(samples):
        needy = (sample for sample in samples if sample.needs_rewrite)
        lessons = (model.lesson(Request(model.fit(s.example)), s.reference) for s in needy)
        return in_batches([lesson for lesson in lessons if lesson], 4, len, 0)

    count = train(model, batches(training), seconds)
    with torch.no_grad():
        losses = torch.stack([model.loss(batch) for batch in batches(dev[:160])])
    return count, f"dev loss {losses.mean():.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--gates", nargs="+", default=[])
    parser.add_argument("--generators", nargs="+", default=[])
    parser.add_argument("--seconds", type=float, default=180, help="of CPU time for each")
    arguments = parser.parse_args()
    dialogues, _ = read_dialogues([f"{arguments.data}/chats/*.train.jsonl"], ReadSettings())
    training, dev = (
        [s for s in samples_of(side, 6) if s.history and len(s.text) <= LONGEST_TURN]
        for side in split_dev(dialogues, 0.1)
    )
    Random(0).shuffle(dev)
    header("backbone", "examples seen", "on held-out chats")
    for compare, names in ((compare_gate, "gates"), (compare_generator, "generators")):
        for name in getattr(arguments, names):
            torch.manual_seed(0)
            row(name, *compare(name, training, dev, arguments.seconds))
