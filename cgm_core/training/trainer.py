"""From a recipe and its dialogues to a trained checkpoint."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from cgm_core.gate.classifier import GateLesson, length
from cgm_core.generators.editor.editor import Editor
from cgm_core.kernels.frozen import sped_up
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.data.lessons import Group, Mix, Teacher
from cgm_core.training.data.samples import samples_of
from cgm_core.training.loop import Lesson, Loop, Progress, in_batches
from schemas.errors import InputError
from schemas.recipe import Augmentation, Recipe

DEV_TURNS_IN_A_CHECK = {"generator": 240, "gate": 960}

Report = Callable[[str, Progress], None]


class Trainer:
    """Trains the models of `checkpoint` in place. Their states in `folder` allow resuming."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, corpus: Corpus, folder: Path):
        self._checkpoint, self._recipe, self._folder = checkpoint, recipe, folder
        config = checkpoint.config
        assert checkpoint.generator
        self._teacher = Teacher(config, checkpoint.generator, recipe.generator.copied_weight)
        samples = partial(samples_of, window=config.generator.window, focus=config.generator.focus)
        self._samples = [
            (source, list(samples(dialogues, policy=source.policy)))
            for source, dialogues in corpus.training
        ]
        self._dev = [
            s for policy in config.policies for s in samples(corpus.dev[policy], policy=policy)
        ]

    def train_generator(self, report: Report) -> Progress:
        return self._train("generator", self._teacher.for_generator, len, report)

    def train_gate(self, report: Report) -> Progress:
        if isinstance(editor := self._checkpoint.gate, Editor):
            return self._train("gate", partial(self._teacher.for_editor, editor), len, report)

        def size(lesson: GateLesson) -> int:
            return length(lesson[0])

        return self._train("gate", self._teacher.for_gate, size, report)

    def _train(
        self,
        model: str,
        teach: Callable[[Mix], list[Lesson]],
        size: Callable[[Lesson], int],
        report: Report,
    ) -> Progress:
        recipe = getattr(self._recipe, model)
        # The gate draws other augmentations than the generator, so that their mistakes differ.
        seed = self._recipe.seed + (model == "gate")
        groups = [
            Group(
                samples,
                recipe.epochs * getattr(source, f"{model}_passes"),
                source.complete_share if model == "generator" else 1.0,
            )
            for source, samples in self._samples
        ]
        lessons = teach(Mix(groups, recipe.augmentation, seed))
        if not any(group.passes for group in groups):
            return Progress()
        if not lessons:
            raise InputError(
                f"the {model} has nothing to learn from: it needs labelled turns that have history "
                "and, unless --no-faithfulness is given, add only words that the history holds; "
                "a t- or l- preset without a vocabulary can write no others in any case"
            )
        # Dev data has no switches of its own by which to judge the gate.
        switches = Augmentation(switched_history=recipe.augmentation.switched_history)
        share = min(1, DEV_TURNS_IN_A_CHECK[model] / max(1, len(self._dev)))
        dev = teach(Mix([Group(self._dev, share)], switches, seed))

        batches = partial(in_batches, size=recipe.batch_size, length=size, seed=seed)
        rate = recipe.learning_rate or self._usual_rate(model)
        state_file = self._folder / f"{model}.safetensors"
        loop = Loop(getattr(self._checkpoint, model), recipe, rate, seed, state_file)
        with sped_up(getattr(self._checkpoint, model), recipe.precision, recipe.frozen_layers):
            if self._recipe.start_from:
                loop.set_baseline(batches(dev))
            return loop.run(batches(lessons), batches(dev), partial(report, model))

    def _usual_rate(self, model: str) -> float:
        """Weights that already work need a gentler rate than new ones."""
        config = getattr(self._checkpoint.config, model)
        if config.backbone and not config.lora_rank:
            return 5e-5
        return 3e-4 if self._recipe.start_from else 1e-3
