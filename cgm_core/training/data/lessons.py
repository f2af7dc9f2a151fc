"""What each model is trained on: samples drawn in a recipe's mix, augmented, and encoded."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from random import Random
from typing import Any, NamedTuple, cast

from cgm_core.gate.classifier import GateLesson, GateScores
from cgm_core.generators.editor.editor import Editor
from cgm_core.generators.editor.teaching import Lesson
from cgm_core.generators.protocol import Generator, Learner, Request
from cgm_core.text.words import plain_words
from cgm_core.training.data.augmentation import Augmenter
from cgm_core.training.data.samples import Sample
from cgm_core.verification.rules import is_faithful
from schemas import Example
from schemas.checkpoint import CheckpointConfig
from schemas.recipe import Augmentation

# Logs repeat "thank you, goodbye" hundreds of times, and it is learnt after a few.
MOST_REPEATS_OF_A_COMPLETE_TURN = 12


class Group(NamedTuple):
    samples: Sequence[Sample]
    passes: float
    complete_share: float = 1.0


@dataclass(frozen=True)
class Mix:
    groups: Sequence[Group]
    augmentation: Augmentation
    seed: int


class Teacher:
    """Turns samples into lessons, just as `Rewriter` will present them to the models."""

    def __init__(
        self, config: CheckpointConfig, generator: Generator, copied_weight: float = 1.0
    ) -> None:
        self._config, self._generator, self._copied_weight = config, generator, copied_weight
        # A sample is tried for its use before it is drawn, and may be drawn many times.
        self._generator_lesson = cache(self._new_generator_lesson)

    def for_generator(self, mix: Mix) -> list[Any]:
        drawn = self._draw(mix, lambda sample: self._generator_lesson(sample) is not None)
        return [lesson for sample in drawn if (lesson := self._generator_lesson(sample))]

    def for_gate(self, mix: Mix) -> list[GateLesson]:
        drawn = self._draw(mix, lambda sample: bool(sample.history))
        return [(self._generator.fit(self._seen(s)), s.policy, _gate_labels(s)) for s in drawn]

    def for_editor(self, editor: Editor, mix: Mix) -> list[Lesson]:
        drawn = self._draw(mix, lambda sample: bool(sample.history))
        return [editor.lesson(self._seen(s), s.policy, _gate_labels(s), s.reference) for s in drawn]

    def _new_generator_lesson(self, sample: Sample) -> Any:
        example = self._generator.fit(self._seen(sample))
        # Under the faithfulness rule, a reference that breaks it would teach invention.
        if self._config.faithfulness.enforce and not (
            sample.history and is_faithful(example, sample.reference)
        ):
            return None
        request = Request(example, self._config.told(sample.policy))
        return cast(Learner, self._generator).lesson(request, sample.reference, self._copied_weight)

    def _seen(self, sample: Sample) -> Example:
        shape = self._config.generator
        history = sample.raw_history if shape.history == "raw" else sample.history
        # Under `focus`, the opening request is one more.
        return Example(history[-shape.window - shape.focus :], sample.text)

    def _draw(self, mix: Mix, suits: Callable[[Sample], bool]) -> Iterator[Sample]:
        random = Random(mix.seed)
        groups = [group for group in mix.groups if group.passes]
        augment = Augmenter(mix.augmentation, [s for g in groups for s in g.samples], random)
        for samples, passes, complete_share in groups:
            # Of a large corpus, only the share that is drawn is looked at.
            drawn = random.sample(samples, round(min(passes, 1) * len(samples)))
            kept = (s for s in drawn if s.needs_rewrite or random.random() < complete_share)
            usable = _without_repeats(list(filter(suits, kept)))
            yield from map(augment, islice(cycle(usable), round(max(passes, 1) * len(usable))))


def _gate_labels(sample: Sample) -> GateScores:
    return GateScores(float(sample.same_domain), float(sample.needs_rewrite))


def _without_repeats(samples: list[Sample]) -> list[Sample]:
    seen: Counter[tuple[str, ...]] = Counter()
    kept = []
    for sample in samples:
        words = tuple(plain_words(sample.text))
        seen[words] += 1
        if seen[words] <= MOST_REPEATS_OF_A_COMPLETE_TURN or sample.needs_rewrite:
            kept.append(sample)
    return kept
