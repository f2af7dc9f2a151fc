"""One training run, from its recipe to a checkpoint folder, resumable at any point."""

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import cast

from torch import nn

from cgm_core.checkpoint.contents import fingerprint, write_config
from cgm_core.kernels.precision import choose_device
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.calibration import FEWEST_TRIALS, calibrate
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.data.samples import Dialogue
from cgm_core.training.loop import Progress
from cgm_core.training.start import parent_of, starting_point
from cgm_core.training.trainer import Report, Trainer
from cgm_core.training.trials import run_trials
from cgm_core.training.workspace import TrainingFolder
from schemas.checkpoint import Calibration
from schemas.errors import InputError
from schemas.recipe import Recipe, Thresholds
from schemas.settings import Policy


def train(
    recipe: Recipe,
    corpus: Corpus,
    output: Path,
    *,
    device: str = "auto",
    overwrite: bool = False,
    report: Report = lambda step, progress: None,
    say: Callable[[str], None] = lambda message: None,
) -> None:
    """Train the generator and the gate, calibrate them, and save the checkpoint in `output`."""
    parent = parent_of(recipe)
    if parent and parent.resolve() == output.resolve():
        raise InputError("a checkpoint cannot be trained in place: choose another --output")
    record = {
        "recipe": recipe.model_dump(mode="json"),
        "data": corpus.fingerprint(),
        "parent": parent and fingerprint(parent),
    }
    folder = TrainingFolder(output, record)
    if not folder.has_work(overwrite):
        say(f"{output} is already trained")
        return

    where = choose_device(device)
    checkpoint = starting_point(recipe, corpus)
    folder.begin()
    trainer = Trainer(checkpoint, recipe, corpus, folder.states)
    cast(nn.Module, checkpoint.generator).to(where)
    ended = {"generator": trainer.train_generator(report)}
    if checkpoint.gate:
        checkpoint.gate.to(where)
        ended["gate"] = trainer.train_gate(report)
    for model, progress in ended.items():
        if progress.was_in_vain:
            say(f"the {model} keeps its starting weights: training did not lower its dev loss")

    folder.replace_checkpoint()
    config = checkpoint.save_weights(output)
    checkpoint.prepare(where, "fp32")
    for policy in config.policies:
        goals = recipe.thresholds if policy == "full" else recipe.minimal_thresholds
        calibration = _calibrated(checkpoint, policy, corpus.dev[policy], goals, report, say)
        config = config.with_calibration(policy, calibration)
    write_config(output, config)
    folder.finish()


def _calibrated(
    checkpoint: Checkpoint,
    policy: Policy,
    dev: list[Dialogue],
    goals: Thresholds,
    report: Report,
    say: Callable[[str], None],
) -> Calibration:
    given = goals.model_dump(include=set(Calibration.model_fields), exclude_none=True)
    before = checkpoint.config.calibration_of(policy).model_copy(update=given)
    dev = Random(0).sample(dev, min(len(dev), goals.dialogues))
    progress = Progress(steps=sum(map(len, dev)))

    def advance(turns: int) -> None:
        progress.step += turns
        report(f"calibration ({policy})", progress)

    trials = run_trials(checkpoint, policy, before, dev, advance)
    if len(trials) < FEWEST_TRIALS:
        say(
            f"confidence was not calibrated for the {policy} policy: "
            f"that takes {FEWEST_TRIALS} dev turns with history"
        )
        return before
    kept = before.model_dump(include={"min_same_domain", "insist_below", "salvage"})
    return calibrate(trials, goals).model_copy(update=kept | given)
