"""The training loop of every model: seeded, stopped early on dev loss, and resumable."""

import json
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from cgm_core.checkpoint.weights import set_trained_weights, trained_weights
from schemas.errors import InputError
from schemas.recipe import Schedule

Lesson = TypeVar("Lesson")

SECONDS_BETWEEN_SAVES = 60
WARMUP_SHARE = 0.04
LONGEST_WARMUP = 40
BATCHES_SORTED_TOGETHER = 48


@dataclass
class Progress:
    step: int = 0
    steps: int = 0
    loss: float | None = None
    dev_loss: float | None = None
    best_dev_loss: float = math.inf
    checks_without_gain: int = 0
    best_step: int | None = None

    @property
    def was_in_vain(self) -> bool:
        """The starting weights had the lowest dev loss, and are the ones kept."""
        return self.step > 0 and self.best_step == 0


def in_batches(
    lessons: Sequence[Lesson], size: int, length: Callable[[Lesson], int], seed: int
) -> list[list[Lesson]]:
    """Shuffled batches of like lengths, which waste little on padding."""
    random = Random(seed)
    shuffled = random.sample(lessons, len(lessons))
    batches = []
    for start in range(0, len(shuffled), size * BATCHES_SORTED_TOGETHER):
        pool = sorted(shuffled[start : start + size * BATCHES_SORTED_TOGETHER], key=length)
        batches += [pool[i : i + size] for i in range(0, len(pool), size)]
    random.shuffle(batches)
    return batches


def losses_of(model: Any, batch: Sequence[Any]) -> Iterable[Tensor]:
    """A batch's loss, in parts where the model has them, so that one is in memory at a time."""
    return model.losses(batch) if hasattr(model, "losses") else [model.loss(batch)]


class Loop:
    """Trains a model, keeping its place in `state_file`."""

    def __init__(
        self, model: Any, recipe: Schedule, rate: float, seed: int, state_file: Path
    ) -> None:
        self._model, self._recipe, self._seed, self._state_file = model, recipe, seed, state_file
        self._peak_rate = rate
        self._parameters = [p for p in model.parameters() if p.requires_grad]
        self._optimizer = torch.optim.AdamW(self._parameters, betas=(0.9, 0.98), fused=True)
        self._best: dict[str, Tensor] = {}
        self._progress = Progress()
        if state_file.exists():
            self._restore()

    def set_baseline(self, dev: Sequence[Any]) -> None:
        """The starting weights are kept unless training does better."""
        if dev and not self._progress.step:
            self._check(dev)

    def run(
        self, batches: Sequence[Any], dev: Sequence[Any], report: Callable[[Progress], None]
    ) -> Progress:
        """Leaves the model with the weights that had the lowest dev loss."""
        progress, recipe = self._progress, self._recipe
        progress.steps = min(len(batches), recipe.max_steps or len(batches))
        checks = {math.ceil(progress.steps * (i + 1) / recipe.checks) for i in range(recipe.checks)}
        saved = time.monotonic()
        report(progress)
        while progress.step < progress.steps and progress.checks_without_gain < recipe.patience:
            self._learn(batches[progress.step])
            if dev and progress.step in checks:
                self._check(dev)
            if time.monotonic() - saved >= SECONDS_BETWEEN_SAVES:
                self._save()
                saved = time.monotonic()
            report(progress)
        self._save()
        if self._best:
            set_trained_weights(self._model, self._best, self._state_file)
        self._model.eval()
        return progress

    def _learn(self, batch: Any) -> None:
        progress = self._progress
        # Dropout depends on the step alone, so a resumed run equals an unbroken one.
        torch.manual_seed(self._seed * 1_000_003 + progress.step)
        warmup = (progress.step + 1) / min(max(1, WARMUP_SHARE * progress.steps), LONGEST_WARMUP)
        decay = (1 - progress.step / progress.steps) / self._recipe.decay_share
        self._optimizer.param_groups[0]["lr"] = self._peak_rate * min(warmup, 1, decay)

        self._model.train()
        loss = 0.0
        for part in losses_of(self._model, batch):
            part.backward()
            loss += part.item()
        if not math.isfinite(loss):
            raise InputError(f"training diverged at step {progress.step}: lower the learning rate")
        torch.nn.utils.clip_grad_norm_(self._parameters, 1.0)
        self._optimizer.step()
        self._optimizer.zero_grad()
        progress.step += 1
        smoothed = loss if progress.loss is None else progress.loss
        progress.loss = smoothed + (loss - smoothed) / min(progress.step, 30)

    @torch.no_grad()
    def _check(self, dev: Sequence[Any]) -> None:
        progress = self._progress
        self._model.eval()
        total = sum(len(batch) * sum(map(float, losses_of(self._model, batch))) for batch in dev)
        progress.dev_loss = dev_loss = total / sum(map(len, dev))
        progress.checks_without_gain += 1
        if dev_loss < progress.best_dev_loss:
            progress.best_dev_loss, progress.checks_without_gain = dev_loss, 0
            progress.best_step = progress.step
            self._best = {name: w.clone() for name, w in trained_weights(self._model).items()}

    def _save(self) -> None:
        groups = {"weights": trained_weights(self._model), "best": self._best}
        groups |= {str(i): state for i, state in self._optimizer.state_dict()["state"].items()}
        tensors = {
            f"{group}/{name}": tensor.cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        unfinished = self._state_file.with_suffix(".unfinished")
        save_file(tensors, unfinished, metadata={"progress": json.dumps(asdict(self._progress))})
        unfinished.replace(self._state_file)

    def _restore(self) -> None:
        groups: dict[str, dict[str, Tensor]] = {}
        for key, tensor in load_file(self._state_file).items():
            group, _, name = key.partition("/")
            groups.setdefault(group, {})[name] = tensor.clone()
        set_trained_weights(self._model, groups.pop("weights"), self._state_file)
        self._best = groups.pop("best", {})
        state = {int(index): members for index, members in groups.items()}
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": state})
        with safe_open(self._state_file, "pt") as file:
            self._progress = Progress(**json.loads(file.metadata()["progress"]))
