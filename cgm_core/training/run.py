"""One training run, from its recipe to a checkpoint folder, resumable at any point."""

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import cast

from torch import nn

from cgm_core.checkpoint.adapters import merge_adapter
from cgm_core.checkpoint.contents import fingerprint, write_config
from cgm_core.kernels.precision import choose_device
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.calibration import FEWEST_TRIALS, calibrate, run_trials
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.loop import Progress
from cgm_core.training.start import parent_of, starting_point
from cgm_core.training.trainer import Report, Trainer
from cgm_core.training.workspace import TrainingFolder
from schemas.checkpoint import Calibration
from schemas.errors import InputError
from schemas.recipe import Recipe

DIALOGUES_TO_CALIBRATE_ON = 200


def train(
    recipe: Recipe,
    corpus: Corpus,
    output: Path,
    *,
    device: str = "auto",
    overwrite: bool = False,
    report: Report = lambda part, progress: None,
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
    say("the generator can learn from {} of the {} labelled turns".format(*trainer.usable()))
    cast(nn.Module, checkpoint.generator).to(where)
    trainer.train_generator(report)
    if checkpoint.gate:
        checkpoint.gate.to(where)
        trainer.train_gate(report)

    folder.replace_checkpoint()
    config = checkpoint.save_weights(output)
    if calibration := _calibrated(checkpoint, corpus, report):
        config = config.model_copy(update={"calibration": calibration})
    else:
        say(f"confidence was not calibrated: that takes {FEWEST_TRIALS} dev turns with history")
    overrides = recipe.thresholds.model_dump(exclude_none=True)
    calibration = config.calibration.model_copy(update=overrides)
    write_config(output, config.model_copy(update={"calibration": calibration}))
    folder.finish()


def _calibrated(checkpoint: Checkpoint, corpus: Corpus, report: Report) -> Calibration | None:
    dev = Random(0).sample(corpus.dev, min(len(corpus.dev), DIALOGUES_TO_CALIBRATE_ON))
    progress = Progress(steps=sum(map(len, dev)))

    def advance(turns: int) -> None:
        progress.step += turns
        report("calibration", progress)

    merge_adapter(cast(nn.Module, checkpoint.generator))
    trials = run_trials(checkpoint, dev, advance)
    if len(trials) < FEWEST_TRIALS:
        return None
    kept = checkpoint.config.calibration.model_dump(include={"min_same_domain"})
    return calibrate(trials).model_copy(update=kept)
