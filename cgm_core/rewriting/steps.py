"""What happens to a turn before and after the generator. Each step may settle it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from cgm_core.gate.classifier import Verdict
from cgm_core.generators.cgm.prompter import Prompt, Prompting
from cgm_core.generators.search.tokens import Decoded
from cgm_core.kernels.isolation import in_isolation
from cgm_core.rewriting.confidence import Evidence, confidence
from cgm_core.rewriting.cursor import Cursor
from cgm_core.rewriting.models import Checkpoint
from cgm_core.text.edits import apply_edits, find_edits, utterance_type
from cgm_core.text.faithfulness import is_acceptable
from schemas import Example, Rewrite
from schemas.settings import RewriteSettings

Observer = Callable[[Rewrite, Evidence], None]


@dataclass(frozen=True)
class Job:
    """A turn on its way to the generator."""

    cursor: Cursor
    example: Example
    prompt: Prompt
    same_domain: bool | None = None
    need: float | None = None


class Steps:
    def __init__(self, checkpoint: Checkpoint, settings: RewriteSettings, observe: Observer):
        self._settings, self._observe = settings, observe
        self._config = checkpoint.config
        self._prompter: Prompting = checkpoint.generator.prompter
        self._gate = checkpoint.gate if settings.gate else None

    def next_job(self, cursor: Cursor) -> Job | None:
        """Pass over the turns that need no model."""
        while not cursor.done:
            turn = cursor.turn
            if turn.role not in self._settings.rewrite_roles:
                cursor.finish("skipped", "role")
                continue
            if not turn.text.strip():
                cursor.finish("skipped", "empty")
                continue
            try:
                example = self._prompter.fit(cursor.history.example(turn.text))
                prompt = self._prompter.build(example)
            except Exception as error:
                cursor.fail(error)
                continue
            if not self._prompter.fits(prompt):
                cursor.finish("skipped", "too_long")
            elif not example.history and self._config.faithfulness.enforce:
                cursor.finish("unchanged", "no_history")
            else:
                return Job(cursor, example, prompt)
        return None

    def screen(self, jobs: list[Job]) -> tuple[list[Job], list[Cursor]]:
        """The jobs that go on to the generator, and the dialogues whose turn the gate settled."""
        if self._gate is None:
            return jobs, []
        going_on = [job for job in jobs if not job.example.history]
        judged = [job for job in jobs if job.example.history]
        verdicts = in_isolation(self._gate.judge, [job.example for job in judged])
        settled = []
        for job, verdict in zip(judged, verdicts, strict=True):
            if gated := self._apply_verdict(job, verdict):
                going_on.append(gated)
            else:
                settled.append(job.cursor)
        return going_on, settled

    def _apply_verdict(self, job: Job, verdict: Verdict | Exception) -> Job | None:
        if isinstance(verdict, Exception):
            job.cursor.fail(verdict)
            return None
        calibration = self._config.calibration
        same_domain = verdict.same_domain >= calibration.min_same_domain
        example = job.example if same_domain else Example((), job.example.text)
        if verdict.need < calibration.min_need:
            reason = "complete"
        elif not same_domain and self._config.faithfulness.enforce:
            reason = "no_history"  # with nothing to copy, no rewrite could be faithful
        else:
            return Job(
                job.cursor, example, self._prompter.build(example), same_domain, verdict.need
            )
        job.cursor.finish("unchanged", reason, same_domain=same_domain, history=example.history)
        return None

    def conclude(self, job: Job, output: Decoded | Exception) -> Cursor:
        """Turn the generator's output into edits, and keep them or withhold them."""
        cursor, text = job.cursor, job.example.text
        if isinstance(output, Decoded) and math.isnan(sum(output.probabilities)):
            output = FloatingPointError("the model's output is not a number")
        if isinstance(output, Exception):
            cursor.fail(output)
            return cursor

        written = self._prompter.output(job.prompt, output.ids)
        edits = find_edits(text, written, self._prompter.is_visible)
        candidate = apply_edits(text, edits)
        evidence = Evidence(output.probabilities, bool(edits), job.need)
        sureness = confidence(evidence, self._config.calibration)
        least = self._settings.min_confidence
        least = self._config.calibration.min_confidence if least is None else least
        finish = partial(
            cursor.finish,
            confidence=sureness,
            same_domain=job.same_domain,
            history=job.example.history,
        )
        # The rule reads the uncut history, where every id is whole.
        dialogue = cursor.history.example(text)
        if not edits:
            finish("unchanged", "complete")
        elif not (output.ended and is_acceptable(dialogue, candidate, self._config.faithfulness)):
            finish("abstained", "unfaithful", candidate=candidate)
        elif sureness < least:
            finish("abstained", "low_confidence", candidate=candidate)
        else:
            edits = tuple(replace(e, source_turn=cursor.history.source_of(e.insert)) for e in edits)
            kind = utterance_type(text, edits)
            finish("rewritten", None, rewrite=candidate, edits=edits, predicted_type=kind)
        self._observe(cursor.rewrites[-1], evidence)
        return cursor
