"""From a recipe and its dialogues to a trained checkpoint."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from pathlib import Path
from random import Random
from typing import Any

from torch import Tensor

from cgm_core.checkpoint.weights import set_trained_weights, trained_weights
from cgm_core.gate.classifier import length
from cgm_core.generators.editor.editor import Editor
from cgm_core.generators.transcript.network import TranscriptCGM
from cgm_core.generators.transcript.teaching import packed
from cgm_core.kernels.frozen import sped_up
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.data.corruption import corrupted
from cgm_core.training.data.lessons import Group, Mix, Teacher
from cgm_core.training.data.samples import Dialogue, Sample, drawn, samples_of
from cgm_core.training.data.transcripts import TranscriptTeacher
from cgm_core.training.data.verdicts import JudgedTurn
from cgm_core.training.loop import Loop, Progress, in_batches
from cgm_core.verification.verifier import Lesson
from schemas.errors import InputError
from schemas.recipe import Augmentation, Recipe, Source

DEV_TURNS_IN_A_CHECK = {"generator": 240, "gate": 960}
VERIFIER_BATCHES_IN_A_CHECK = 30
SEED_STRIDE = 1000  # from one round to the next

Report = Callable[[str, Progress], None]
# For training, and for the dev loss.
Batches = tuple[Sequence[Any], Sequence[Any]]


class Trainer:
    """Trains the models of `checkpoint` in place. Their states in `folder` allow resuming."""

    def __init__(self, checkpoint: Checkpoint, recipe: Recipe, corpus: Corpus, folder: Path):
        self._checkpoint, self._recipe, self._corpus = checkpoint, recipe, corpus
        self._config, self._folder = checkpoint.config, folder

    def train(self, name: str, report: Report) -> Progress:
        """Several rounds leave the mean of their weights, which rewrites better than the last's."""
        model, schedule = self._checkpoint.models[name], getattr(self._recipe, name)
        if not self._is_trained(name):
            return Progress()
        with sped_up(model, schedule.precision, schedule.frozen_layers):
            mean: dict[str, Tensor] = {}
            for number in range(1, schedule.rounds + 1):
                progress = self._round(name, number, report)
                for key, weight in trained_weights(model).items():
                    mean[key] = mean.get(key, 0) + weight / schedule.rounds
            set_trained_weights(model, mean, self._folder)
        return progress

    def _round(self, name: str, number: int, report: Report) -> Progress:
        model, schedule = self._checkpoint.models[name], getattr(self._recipe, name)
        # The gate draws other augmentations than the generator, so that their mistakes differ.
        seed = self._recipe.seed + (name == "gate") + SEED_STRIDE * (number - 1)
        batches, dev = self._batches(name, seed)
        rate = schedule.learning_rate or self._usual_rate(name)
        label = f"{name} (round {number})" if number > 1 else name
        loop = Loop(model, schedule, rate, seed, self._folder / f"{label}.safetensors")
        if number == 1 and self._is_inherited(name):
            loop.set_baseline(dev)
        return loop.run(batches, dev, partial(report, label))

    def _is_trained(self, name: str) -> bool:
        if name == "verifier":
            return self._recipe.verifier.enabled
        return any(getattr(source, f"{name}_passes") for source in self._recipe.sources)

    def _batches(self, name: str, seed: int) -> Batches:
        model = self._checkpoint.models[name]
        if name == "verifier":
            batches, dev = self._for_verifier(seed)
        elif isinstance(model, TranscriptCGM):
            batches, dev = self._for_transcripts(model, seed)
        else:
            batches, dev = self._for_turns(name, seed)
        if not batches and name == "verifier":
            raise InputError("no verdict is about a training turn of the recipe's sources")
        if not batches:
            raise InputError(
                f"the {name} has nothing to learn from: it needs labelled turns that have history "
                "and, unless --no-faithfulness is given, add only words that the history holds; "
                "a t- or l- preset without a vocabulary can write no others in any case"
            )
        return batches, dev

    def _for_turns(self, name: str, seed: int) -> Batches:
        recipe, gate = getattr(self._recipe, name), self._checkpoint.gate
        assert self._checkpoint.generator
        teacher = Teacher(
            self._config, self._checkpoint.generator, self._recipe.generator.copied_weight
        )
        teach: Callable[[Mix], list[Any]] = teacher.for_generator
        size: Callable[[Any], int] = len
        if name == "gate" and isinstance(gate, Editor):
            teach = partial(teacher.for_editor, gate)
        elif name == "gate":
            teach, size = teacher.for_gate, lambda lesson: length(lesson[0])

        training, held_out = self._samples
        groups = [
            Group(
                samples,
                recipe.epochs * getattr(source, f"{name}_passes"),
                source.complete_share if name == "generator" else 1.0,
            )
            for source, samples in training
        ]
        # Dev data has no switches of its own by which to judge the gate.
        switches = Augmentation(switched_history=recipe.augmentation.switched_history)
        share = min(1, DEV_TURNS_IN_A_CHECK[name] / max(1, len(held_out)))
        batched = partial(in_batches, size=recipe.batch_size, length=size, seed=seed)
        return (
            batched(teach(Mix(groups, recipe.augmentation, seed))),
            batched(teach(Mix([Group(held_out, share)], switches, seed))),
        )

    @cached_property
    def _samples(self) -> tuple[list[tuple[Source, list[Sample]]], list[Sample]]:
        shape, corpus = self._config.generator, self._corpus
        samples = partial(samples_of, window=shape.window, focus=shape.focus)
        return (
            [(source, list(samples(own, policy=source.policy))) for source, own in corpus.training],
            [s for p in self._config.policies for s in samples(corpus.dev[p], policy=p)],
        )

    def _for_transcripts(self, model: TranscriptCGM, seed: int) -> Batches:
        recipe, corpus, random = self._recipe.generator, self._corpus, Random(seed)
        new_teacher = partial(TranscriptTeacher, self._config, model.prompter, seed=seed)
        plain = Augmentation(raw_history=recipe.augmentation.raw_history)
        groups = [] if recipe.augmentation == plain else self._samples[0]
        pool = [sample for source, own in groups if source.generator_passes for sample in own]
        teacher = new_teacher(recipe, pool=pool)
        lessons: list[Any] = []
        for source, dialogues in corpus.training:
            lessons += teacher.lessons(source, dialogues, recipe.epochs * source.generator_passes)
            share = recipe.judged_share if source.generator_passes else 0
            for dialogue in drawn(dialogues, share, random):
                judged = corpus.verdicts.turns_of(dialogue, self._config.generator)
                lessons += teacher.judged(judged, source.policy)

        teacher = new_teacher(recipe.model_copy(update={"augmentation": plain}))
        held_out = [
            lesson
            for policy in self._config.policies
            for lesson in teacher.lessons(Source(input="dev", policy=policy), corpus.dev[policy], 1)
        ]
        turns = sum(len(lesson.branches) for lesson in held_out)
        dev = drawn(held_out, min(1, DEV_TURNS_IN_A_CHECK["generator"] / max(1, turns)), random)
        return packed(lessons, recipe.batch_size, seed), packed(dev, recipe.batch_size, seed)

    def _for_verifier(self, seed: int) -> Batches:
        recipe, corpus, random = self._recipe.verifier, self._corpus, Random(seed)
        assert self._checkpoint.verifier
        reader = self._checkpoint.verifier.reader

        def judged(dialogues: Sequence[Dialogue]) -> list[JudgedTurn]:
            shape = self._config.generator
            return [turn for one in dialogues for turn in corpus.verdicts.turns_of(one, shape)]

        def batches(turns: list[JudgedTurn], corrupted_share: float) -> list[list[Lesson]]:
            lessons = []
            for turn in random.sample(turns, len(turns)):
                candidates = dict(turn.candidates)
                is_spoilt = len(turn.reference) == 1 and random.random() < corrupted_share
                if is_spoilt and (made := corrupted(turn.model_input, turn.reference[0], random)):
                    candidates.setdefault((made[0],), made[1])
                reading = reader.read(turn.model_input, list(candidates))
                lessons.append(Lesson(reading, tuple(candidates.values())))
            size = recipe.batch_size
            return [lessons[start : start + size] for start in range(0, len(lessons), size)]

        training = [
            turn
            for source, dialogues in corpus.training
            for turn in drawn(judged(dialogues), recipe.epochs * source.verifier_passes, random)
        ]
        dev = batches(judged(corpus.dev["full"]), 0)[:VERIFIER_BATCHES_IN_A_CHECK]
        return batches(training, recipe.corrupted_share), dev

    def _usual_rate(self, name: str) -> float:
        """Weights that already work need a gentler rate than new ones."""
        config = self._config.models[name]
        if config.backbone and not config.lora_rank:
            return 5e-5
        return 3e-4 if self._is_inherited(name) else 1e-3

    def _is_inherited(self, name: str) -> bool:
        recipe = self._recipe
        return recipe.keeps_generator if name == "generator" else bool(recipe.start_from)
