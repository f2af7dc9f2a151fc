"""One training run, from its recipe to a checkpoint folder, resumable at any point."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

from cgm_core.models.adapters import merge_adapter
from cgm_core.models.checkpoint import Checkpoint
from cgm_core.models.folder import CONFIG_FILE, write_config
from cgm_core.models.tensors import choose_device
from cgm_core.training.calibration import FEWEST_TRIALS, calibrate, run_trials
from cgm_core.training.corpus import Corpus
from cgm_core.training.loop import Progress
from cgm_core.training.trainer import Report, Trainer, starting_point
from schemas.checkpoint import Calibration
from schemas.errors import InputError
from schemas.recipe import Recipe

RECORD_FILE = "training.json"
STATE_FOLDER = "_training"
DIALOGUES_TO_CALIBRATE_ON = 400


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
    record = {"recipe": recipe.model_dump(mode="json"), "data": corpus.fingerprint()}
    if recipe.start_from and Path(recipe.start_from).resolve() == output.resolve():
        raise InputError("a checkpoint cannot be trained in place: choose another --output")
    if not overwrite and _is_begun(output, record) and (output / CONFIG_FILE).exists():
        say(f"{output} is already trained")
        return

    where = choose_device(device)
    checkpoint = starting_point(recipe)
    states = _claim(output, record, overwrite)
    trainer = Trainer(checkpoint, recipe, corpus, states)
    say("the generator can learn from {} of the {} labelled turns".format(*trainer.usable()))
    checkpoint.generator.to(where)
    trainer.train_generator(report)
    if checkpoint.gate:
        checkpoint.gate.to(where)
        trainer.train_gate(report)

    config = checkpoint.save_weights(output)
    if calibration := _calibrated(checkpoint, corpus, report):
        config = config.model_copy(update={"calibration": calibration})
    else:
        say(f"confidence was not calibrated: that takes {FEWEST_TRIALS} dev turns with history")
    overrides = recipe.thresholds.model_dump(exclude_none=True)
    calibration = config.calibration.model_copy(update=overrides)
    write_config(output, config.model_copy(update={"calibration": calibration}))
    shutil.rmtree(states)


def _is_begun(output: Path, record: dict[str, Any]) -> bool:
    """Whether `output` holds this very run. Another run there is an error."""
    path = output / RECORD_FILE
    if not path.exists() and not (output / CONFIG_FILE).exists():
        return False
    if not path.exists() or path.read_text() != _as_text(record):
        raise InputError(
            f"{output} holds a checkpoint of other data or settings: "
            "choose another --output, or replace it with --overwrite"
        )
    return True


def _claim(output: Path, record: dict[str, Any], overwrite: bool) -> Path:
    states = output / STATE_FOLDER
    try:
        if overwrite:
            (output / CONFIG_FILE).unlink(missing_ok=True)
            shutil.rmtree(states, ignore_errors=True)
        states.mkdir(parents=True, exist_ok=True)
        (states / RECORD_FILE).write_text(_as_text(record))
        (states / RECORD_FILE).replace(output / RECORD_FILE)
    except OSError as error:
        raise InputError(f"cannot write to {output}: {error.strerror}") from error
    return states


def _as_text(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2) + "\n"


def _calibrated(checkpoint: Checkpoint, corpus: Corpus, report: Report) -> Calibration | None:
    dev = Random(0).sample(corpus.dev, min(len(corpus.dev), DIALOGUES_TO_CALIBRATE_ON))
    progress = Progress(steps=sum(map(len, dev)))

    def advance(turns: int) -> None:
        progress.step += turns
        report("calibration", progress)

    merge_adapter(checkpoint.generator)
    trials = run_trials(checkpoint, dev, advance)
    return calibrate(trials) if len(trials) >= FEWEST_TRIALS else None
