"""From a recipe and its dialogues to a trained checkpoint."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

from cgm_core.gate.classifier import length
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.data.lessons import GateLesson, Mix, Teacher
from cgm_core.training.data.samples import Sample, samples_of
from cgm_core.training.loop import Lesson, Loop, Progress, in_batches
from schemas.errors import InputError
from schemas.recipe import Augmentation, Recipe

DEV_LESSONS_IN_A_CHECK = {"generator": 240, "gate": 960}

Report = Callable[[str, Progress], None]


class Trainer:
    """Trains the parts of `checkpoint` in place. Their states, kept in `folder`, allow resuming."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, corpus: Corpus, folder: Path):
        self._checkpoint, self._recipe, self._folder = checkpoint, recipe, folder
        self._teacher = Teacher(checkpoint.config, checkpoint.generator)
        window = checkpoint.config.generator.window
        self._samples = [
            (s, list(samples_of(dialogues, window))) for s, dialogues in corpus.training
        ]
        self._dev: list[Sample] = list(samples_of(corpus.dev, window))

    def usable(self) -> tuple[int, int]:
        """How many labelled turns suit the generator, and how many there are."""
        samples = [sample for _, samples in self._samples for sample in samples]
        return sum(map(self._teacher.suits_generator, samples)), len(samples)

    def train_generator(self, report: Report) -> Progress:
        return self._train("generator", self._teacher.for_generator, len, report)

    def train_gate(self, report: Report) -> Progress:
        def size(lesson: GateLesson) -> int:
            return length(lesson[0])

        return self._train("gate", self._teacher.for_gate, size, report)

    def _train(
        self,
        part: str,
        teach: Callable[[Mix], list[Lesson]],
        size: Callable[[Lesson], int],
        report: Report,
    ) -> Progress:
        recipe = getattr(self._recipe, part)
        # The gate draws other augmentations than the generator, so that their mistakes differ.
        seed = self._recipe.seed + (part == "gate")
        groups = [
            (samples, recipe.epochs * getattr(source, f"{part}_passes"))
            for source, samples in self._samples
        ]
        lessons = teach(Mix(groups, recipe.augmentation, seed))
        if not lessons:
            raise InputError(
                f"the {part} has nothing to learn from: it needs labelled turns that have history "
                "and, unless --no-faithfulness is given, add only words that the history holds; "
                "a t-ptr preset without a vocabulary can write no others in any case"
            )
        # Dev data has no switches of its own by which to judge the gate.
        switches = Augmentation(switched_history=recipe.augmentation.switched_history)
        dev = teach(Mix([(self._dev, 1)], switches, seed))
        dev = Random(seed).sample(dev, min(len(dev), DEV_LESSONS_IN_A_CHECK[part]))

        batches = partial(in_batches, size=recipe.batch_size, length=size, seed=seed)
        rate = recipe.learning_rate or self._usual_rate(part)
        state_file = self._folder / f"{part}.safetensors"
        loop = Loop(getattr(self._checkpoint, part), recipe, rate, seed, state_file)
        if self._recipe.start_from:
            loop.set_baseline(batches(dev))
        return loop.run(batches(lessons), batches(dev), partial(report, part))

    def _usual_rate(self, part: str) -> float:
        """Weights that already work need a gentler rate than new ones."""
        config = getattr(self._checkpoint.config, part)
        if config.backbone and not config.lora_rank:
            return 5e-5
        return 3e-4 if self._recipe.start_from else 1e-3
