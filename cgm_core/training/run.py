"""One training run, from its recipe to a checkpoint folder, resumable at any point."""

from collections.abc import Callable
from pathlib import Path
from random import Random

from cgm_core.checkpoint.contents import fingerprint, write_config
from cgm_core.kernels.precision import choose_device
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.calibration import FEWEST_TRIALS, calibrate
from cgm_core.training.data.corpus import Corpus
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
    """Train each model, calibrate them, and save the checkpoint in `output`."""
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
    ended = {}
    for name, model in checkpoint.models.items():
        model.to(where)
        ended[name] = trainer.train(name, report)
    for model, progress in ended.items():
        if progress.was_in_vain:
            say(f"the {model} keeps its starting weights: training did not lower its dev loss")

    folder.replace_checkpoint()
    config = checkpoint.save_weights(output)
    # Verdicts are on candidates that were made at the usual precision.
    checkpoint.prepare(where, "auto" if corpus.verdicts else "fp32")
    for policy in config.policies:
        goals = recipe.thresholds if policy == "full" else recipe.minimal_thresholds
        if checkpoint.verifier and policy != "full":
            # Whether a rewrite is sound does not depend on the policy.
            weights = config.calibration.model_dump(include={"with_gate", "without_gate"})
            shared = config.calibration_of(policy).model_copy(update=weights)
            checkpoint.config = config.with_calibration(policy, shared)
        calibration = _calibrated(
            checkpoint, policy, corpus, goals, recipe.keeps_generator, report, say
        )
        config = config.with_calibration(policy, calibration)
    write_config(output, config)
    folder.finish()


def _calibrated(
    checkpoint: Checkpoint,
    policy: Policy,
    corpus: Corpus,
    goals: Thresholds,
    keeps_generator: bool,
    report: Report,
    say: Callable[[str], None],
) -> Calibration:
    given = goals.model_dump(include=set(Calibration.model_fields), exclude_none=True)
    before = checkpoint.config.calibration_of(policy).model_copy(update=given)
    dev = Random(0).sample(corpus.dev[policy], min(len(corpus.dev[policy]), goals.dialogues))
    verdicts = corpus.verdicts if goals.sound else None
    # The parent's weights rest on its own generator's chances.
    still_fits = keeps_generator and before.with_gate
    if policy == "full" and checkpoint.verifier and still_fits and not verdicts:
        say("confidence keeps its calibration: references cannot tell which rewrites are sound")
        return before
    progress = Progress(steps=sum(map(len, dev)))

    def advance(turns: int) -> None:
        progress.step += turns
        report(f"calibration ({policy})", progress)

    trials = run_trials(checkpoint, policy, before, dev, verdicts, advance)
    if len(trials) < FEWEST_TRIALS:
        say(
            f"confidence was not calibrated for the {policy} policy: "
            f"that takes {FEWEST_TRIALS} dev turns with history"
        )
        return before
    fit_confidence = policy == "full" or not checkpoint.verifier
    return calibrate(trials, goals, before, fit_confidence).model_copy(update=given)
