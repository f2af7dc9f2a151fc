"""What each part is trained on: samples drawn in a recipe's mix, augmented, and encoded."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import Any

from cgm_core.gate.classifier import Verdict
from cgm_core.generators.protocol import Learner, Request
from cgm_core.text.faithfulness import is_faithful
from cgm_core.text.words import plain_words
from cgm_core.training.data.augmentation import Augmenter
from cgm_core.training.data.samples import Sample
from schemas import Example
from schemas.checkpoint import CheckpointConfig
from schemas.recipe import Augmentation

GateLesson = tuple[Example, Verdict]

# Logs repeat "thank you, goodbye" hundreds of times, and it is learnt after a few.
MOST_REPEATS_OF_A_COMPLETE_TURN = 12


@dataclass(frozen=True)
class Mix:
    """Groups of samples, each with the number of passes to make over it."""

    groups: Sequence[tuple[Sequence[Sample], float]]
    augmentation: Augmentation
    seed: int


class Teacher:
    """Turns samples into lessons, just as `Rewriter` will present them to the models."""

    def __init__(self, config: CheckpointConfig, generator: Learner) -> None:
        self._config, self._generator = config, generator

    def for_generator(self, mix: Mix) -> list[Any]:
        drawn = self._draw(mix, self.suits_generator)
        return [lesson for sample in drawn if (lesson := self._generator_lesson(sample))]

    def for_gate(self, mix: Mix) -> list[GateLesson]:
        return [
            (self._seen(sample), Verdict(float(sample.same_domain), float(sample.needs_rewrite)))
            for sample in self._draw(mix, lambda sample: bool(sample.history))
        ]

    def suits_generator(self, sample: Sample) -> bool:
        return self._generator_lesson(sample) is not None

    def _generator_lesson(self, sample: Sample) -> Any:
        example = self._seen(sample)
        # Under the faithfulness rule, a reference that breaks it would teach invention.
        if self._config.faithfulness.enforce and not (
            sample.history and is_faithful(example, sample.reference)
        ):
            return None
        return self._generator.lesson(Request(example), sample.reference)

    def _seen(self, sample: Sample) -> Example:
        shape = self._config.generator
        history = sample.raw_history if shape.history == "raw" else sample.history
        return self._generator.fit(Example(history[-shape.window :], sample.text))

    def _draw(self, mix: Mix, suits: Callable[[Sample], bool]) -> Iterator[Sample]:
        random = Random(mix.seed)
        groups = [(samples, passes) for samples, passes in mix.groups if passes]
        pool = [sample for samples, _ in groups for sample in samples]
        augment = Augmenter(mix.augmentation, pool, random)
        for samples, passes in groups:
            usable = _without_repeats([s for s in random.sample(samples, len(samples)) if suits(s)])
            yield from map(augment, islice(cycle(usable), round(passes * len(usable))))


def _without_repeats(samples: list[Sample]) -> list[Sample]:
    seen: Counter[tuple[str, ...]] = Counter()
    kept = []
    for sample in samples:
        words = tuple(plain_words(sample.text))
        seen[words] += 1
        if seen[words] <= MOST_REPEATS_OF_A_COMPLETE_TURN or sample.needs_rewrite:
            kept.append(sample)
    return kept
