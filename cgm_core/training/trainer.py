"""From a recipe and its dialogues to a trained checkpoint."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from random import Random

import torch

from cgm_core.models.backbones import describe
from cgm_core.models.checkpoint import Checkpoint, build_gate, build_generator
from cgm_core.models.folder import locate
from cgm_core.models.gate import length
from cgm_core.training.lessons import GateLesson, GeneratorLesson, Mix, Teacher
from cgm_core.training.loop import Lesson, Loop, Progress, in_batches
from cgm_core.training.samples import Dialogue, Sample, samples_of, split_dev
from cgm_core.training.self_made import label_dialogue
from schemas.checkpoint import CheckpointConfig, GateConfig, GeneratorConfig, GeneratorShape
from schemas.errors import InputError
from schemas.recipe import Augmentation, Recipe, Source

DEFAULT_DEV_SHARE = 0.1
DEV_LESSONS_IN_A_CHECK = {"generator": 240, "gate": 960}

Report = Callable[[str, Progress], None]


@dataclass(frozen=True)
class Corpus:
    training: list[tuple[Source, list[Dialogue]]]
    dev: list[Dialogue]

    @classmethod
    def read(cls, recipe: Recipe, read: Callable[[str], Sequence[Dialogue]]) -> "Corpus":
        """Where the recipe names no dev data, a tenth of the labelled dialogues is held out."""
        has_dev = bool(recipe.dev) or any(source.dev_share for source in recipe.sources)
        dev = [dialogue for pattern in recipe.dev for dialogue in _labelled(read(pattern), pattern)]
        training = []
        for source in recipe.sources:
            dialogues = read(source.input)
            if source.self_made:
                dialogues = [label_dialogue(d, recipe.generator.window) for d in dialogues]
            share = source.dev_share if has_dev else DEFAULT_DEV_SHARE
            kept, held = split_dev(_labelled(dialogues, source.input), share)
            training.append((source, kept))
            dev += held
        return cls(training, dev)


def _labelled(dialogues: Sequence[Dialogue], origin: str) -> list[Dialogue]:
    labelled = [dialogue for dialogue in dialogues if any(turn.reference for turn in dialogue)]
    if not labelled:
        raise InputError(f"{origin} has no turn with a reference to learn from")
    return labelled


def starting_point(recipe: Recipe) -> Checkpoint:
    """New models, or those of `start_from`, which keep their shape and faithfulness rule."""
    torch.manual_seed(recipe.seed)
    if recipe.start_from:
        folder = locate(None if recipe.start_from == "default" else recipe.start_from)
        checkpoint = Checkpoint.load(folder, with_gate=recipe.gate.enabled)
    else:
        shape = recipe.generator.model_dump(include=set(GeneratorShape.model_fields))
        generator = GeneratorConfig(backbone=describe(recipe.generator.backbone), **shape)
        config = CheckpointConfig(generator=generator, faithfulness=recipe.faithfulness)
        checkpoint = Checkpoint(config, build_generator(generator))
    if recipe.gate.enabled and checkpoint.gate is None:
        gate = GateConfig(backbone=describe(recipe.gate.backbone), lora_rank=recipe.gate.lora_rank)
        checkpoint.config = checkpoint.config.model_copy(update={"gate": gate})
        checkpoint.gate = build_gate(gate)
    return checkpoint


class Trainer:
    """Trains the parts of `checkpoint` in place. Their states, kept in `folder`, allow resuming."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, corpus: Corpus, folder: Path):
        self._checkpoint, self._recipe, self._folder = checkpoint, recipe, folder
        self._teacher = Teacher(checkpoint.config, checkpoint.generator.prompter)
        window = checkpoint.config.generator.window
        self._samples = [
            (s, list(samples_of(dialogues, window))) for s, dialogues in corpus.training
        ]
        self._dev: list[Sample] = list(samples_of(corpus.dev, window))

    def train_generator(self, report: Report) -> Progress:
        def size(lesson: GeneratorLesson) -> int:
            return len(lesson[0].ids) + len(lesson[1])

        return self._train("generator", self._teacher.for_generator, size, report)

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
        recipe, seed = getattr(self._recipe, part), self._recipe.seed
        groups = [
            (samples, recipe.epochs * getattr(source, f"{part}_passes"))
            for source, samples in self._samples
        ]
        lessons = teach(Mix(groups, recipe.augmentation, seed))
        if not lessons:
            raise InputError(
                f"the {part} has nothing to learn from: it needs labelled turns that have history "
                "and, unless --no-faithfulness is given, add only words that the history holds"
            )
        # Dev data has no switches of its own by which to judge the gate.
        switches = Augmentation(switched_history=recipe.augmentation.switched_history)
        dev = teach(Mix([(self._dev, 1)], switches, seed))
        dev = Random(seed).sample(dev, min(len(dev), DEV_LESSONS_IN_A_CHECK[part]))

        batches = partial(in_batches, size=recipe.batch_size, length=size, seed=seed)
        loop = Loop(
            getattr(self._checkpoint, part), recipe, seed, self._folder / f"{part}.safetensors"
        )
        return loop.run(batches(lessons), batches(dev), partial(report, part))
