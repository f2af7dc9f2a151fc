"""Lessons for the transcript model: whole dialogues, drawn in a recipe's mix."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

from cgm_core.generators.transcript.prompter import TranscriptPrompter
from cgm_core.generators.transcript.teaching import Branch, Lesson, as_lessons
from cgm_core.rewriting.history import History, is_spoken
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.training.data.samples import Dialogue, as_read, drawn
from cgm_core.training.data.verdicts import JudgedTurn
from cgm_core.verification.rules import is_faithful
from schemas import Turn
from schemas.checkpoint import CheckpointConfig
from schemas.recipe import Source
from schemas.settings import Policy
from schemas.verdicts import SOUND

# Copying a longer turn costs much and teaches little.
LONGEST_COMPLETE_TURN = 32


class TranscriptTeacher:
    """`raw_share` of the rewrites stay out of the history, as withheld ones do."""

    def __init__(
        self, config: CheckpointConfig, prompter: TranscriptPrompter, raw_share: float, seed: int
    ) -> None:
        self._config, self._prompter, self._raw_share = config, prompter, raw_share
        self._random = Random(seed)

    def lessons(
        self, source: Source, dialogues: Sequence[Dialogue], passes: float
    ) -> Iterator[Lesson]:
        for dialogue in drawn(dialogues, passes, self._random):
            yield from as_lessons(self._branches(dialogue, source.policy, source.complete_share))

    def judged(self, turns: Iterable[JudgedTurn], policy: Policy) -> list[Lesson]:
        """Good candidates are taught, harmful ones taught against, and all train the verifier."""
        branches = []
        for turn in turns:
            example = self._prompter.fit(turn.example)
            prompt = self._prompter.build(example, self._config.told(policy))
            for edits, verdict in turn.candidates.items() if self._prompter.fits(prompt) else ():
                rewrite = apply_edits(example.text, edits)
                is_right = verdict == "good" and is_faithful(example, rewrite)
                target = self._prompter.target(prompt, rewrite)
                branches.append(Branch(prompt, target, is_right, verdict in SOUND))
        return as_lessons(branches)

    def _branches(
        self, dialogue: Dialogue, policy: Policy, complete_share: float
    ) -> Iterator[Branch]:
        shape = self._config.generator
        history = History(shape.window, shape.history, shape.focus, shape.window_step)
        for turn in filter(is_spoken, dialogue):
            if turn.reference and (branch := self._branch(turn, history, policy, complete_share)):
                yield branch
            history.add(turn, None if self._random.random() < self._raw_share else turn.reference)

    def _branch(
        self, turn: Turn, history: History, policy: Policy, complete_share: float
    ) -> Branch | None:
        if not (pair := as_read(history.focus_on(turn.text), turn.reference or "")):
            return None
        # As edits, a reference keeps the user's own case and punctuation, and so their tokens.
        text, reference = pair[0], apply_edits(pair[0], find_edits(*pair))
        example = self._prompter.fit(history.example(text, turn.role))
        if not (example.history and self._prompter.takes(example)):
            return None
        prompt = self._prompter.build(example, self._config.told(policy))
        target = self._prompter.target(prompt, reference)
        if reference == text:
            wanted = self._random.random() < complete_share and len(target) <= LONGEST_COMPLETE_TURN
        else:
            # A reference that adds what the prompt lacks would teach invention.
            wanted = len(target) <= prompt.max_output and is_faithful(example, reference)
        return Branch(prompt, target) if wanted else None
