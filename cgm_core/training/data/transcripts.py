"""Lessons for the transcript model: whole dialogues, drawn in a recipe's mix."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from random import Random

from cgm_core.generators.transcript.prompter import TranscriptPrompter
from cgm_core.generators.transcript.teaching import Branch, Lesson, as_lessons
from cgm_core.rewriting.history import History
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.training.data.augmentation import Augmenter
from cgm_core.training.data.samples import Dialogue, Sample, drawn, samples_in
from cgm_core.training.data.verdicts import JudgedTurn
from cgm_core.verification.rules import is_faithful
from schemas import Example
from schemas.checkpoint import CheckpointConfig
from schemas.recipe import GeneratorRecipe, Source
from schemas.settings import Policy
from schemas.verdicts import SOUND

# Copying a longer turn costs much and teaches little, so these are the first to be left out.
LONGEST_COMPLETE_TURN = 32


class TranscriptTeacher:
    """Augmentations draw other histories and names from `pool`.

    `raw_history` is the share of the rewrites that stay out of the history, as withheld ones do.
    """

    def __init__(
        self,
        config: CheckpointConfig,
        prompter: TranscriptPrompter,
        recipe: GeneratorRecipe,
        seed: int,
        pool: Sequence[Sample] = (),
    ) -> None:
        self._config, self._prompter, self._recipe = config, prompter, recipe
        self._random = Random(seed)
        chances = recipe.augmentation.model_copy(update={"raw_history": 0.0})
        # A generator of its own, so that changing a turn has no bearing on which turns are drawn.
        self._augment = Augmenter(chances, pool, Random(seed + 1))

    def lessons(
        self, source: Source, dialogues: Sequence[Dialogue], passes: float
    ) -> Iterator[Lesson]:
        for dialogue in drawn(dialogues, passes, self._random):
            yield from as_lessons(self._branches(dialogue, source))

    def judged(self, turns: Iterable[JudgedTurn], policy: Policy) -> list[Lesson]:
        """Good candidates are taught, and harmful ones taught against."""
        branches = []
        for turn in turns:
            example = self._prompter.fit(turn.example)
            prompt = self._prompter.build(example, self._config.told(policy))
            own = []
            for edits, verdict in turn.candidates.items() if self._prompter.fits(prompt) else ():
                rewrite = apply_edits(example.text, edits)
                is_right = verdict == "good" and self._keeps_the_rule(example, rewrite)
                if is_right or verdict not in SOUND:
                    own.append(Branch(prompt, self._prompter.target(prompt, rewrite), is_right))
            if any(branch.is_right for branch in own):
                branches += own
        return as_lessons(branches)

    def _branches(self, dialogue: Dialogue, source: Source) -> Iterator[Branch]:
        for sample in self._samples(dialogue, source.policy):
            if not (branch := self._branch(sample)):
                continue
            if not (sample.needs_rewrite or self._is_wanted(branch, source.complete_share)):
                continue
            changed = self._augment(sample)
            yield (changed != sample and self._branch(changed)) or branch

    def _samples(self, dialogue: Dialogue, policy: Policy) -> Iterator[Sample]:
        shape, raw_share = self._config.generator, self._recipe.augmentation.raw_history
        history = partial(History, shape.window, focus=shape.focus, step=shape.window_step)
        return samples_in(
            dialogue, history, shape.history, policy, lambda: self._random.random() < raw_share
        )

    def _branch(self, sample: Sample) -> Branch | None:
        own = sample.own if len(sample.own) == len(sample.history) else ()
        example = self._prompter.fit(Example(sample.history, sample.text, own))
        lacks_history = self._config.faithfulness.enforce and not example.history
        if lacks_history or not self._prompter.takes(example):
            return None
        # As edits, a reference keeps the user's own case and punctuation, and so their tokens.
        reference = apply_edits(sample.text, find_edits(sample.text, sample.reference))
        prompt = self._prompter.build(example, self._config.told(sample.policy))
        target = self._prompter.target(prompt, reference)
        if sample.needs_rewrite and not (
            len(target) <= prompt.max_output and self._keeps_the_rule(example, reference)
        ):
            return None
        return Branch(prompt, target, copied_weight=self._recipe.copied_weight)

    def _keeps_the_rule(self, example: Example, rewrite: str) -> bool:
        """Under the faithfulness rule, a rewrite that breaks it would teach invention."""
        return not self._config.faithfulness.enforce or is_faithful(example, rewrite)

    def _is_wanted(self, complete: Branch, share: float) -> bool:
        is_drawn = self._random.random() < share
        return is_drawn and (share == 1 or len(complete.target) <= LONGEST_COMPLETE_TURN)
