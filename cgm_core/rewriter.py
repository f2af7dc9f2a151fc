"""Dialogues in, rewrites out: example, gate, decode, edits."""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from cgm_core.confidence import Evidence, confidence
from cgm_core.cursor import Cursor
from cgm_core.decoding.choice import decoder_for
from cgm_core.decoding.interface import Decoded
from cgm_core.edits import apply_edits, find_edits, utterance_type
from cgm_core.examples import History
from cgm_core.faithfulness import is_acceptable
from cgm_core.isolation import in_isolation
from cgm_core.models.checkpoint import Checkpoint
from cgm_core.models.folder import locate
from cgm_core.models.gate import Verdict
from cgm_core.models.precision import prepare
from cgm_core.models.prompt import Prompt
from cgm_core.models.tensors import choose_device
from schemas import Example, Rewrite, Turn
from schemas.records import Role
from schemas.settings import RewriteSettings


@dataclass(frozen=True)
class _Job:
    """A turn on its way to the generator."""

    cursor: Cursor
    example: Example
    prompt: Prompt
    same_domain: bool | None = None
    need: float | None = None


class Rewriter:
    """Make one with `Rewriter.load`; the constructor is internal. Threads may share it."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        settings: RewriteSettings,
        observe: Callable[[Rewrite, Evidence], None] = lambda rewrite, evidence: None,
    ) -> None:
        self._checkpoint, self._settings, self._observe = checkpoint, settings, observe
        self._config, self._prompter = checkpoint.config, checkpoint.generator.prompter
        self._gate = checkpoint.gate if settings.gate else None
        self._lock = threading.Lock()

    @classmethod
    def load(cls, model: str | Path | None = None, **settings: Any) -> "Rewriter":
        """Load a checkpoint by path or hub id; by default the shipped English one.

        The settings are `history`, `window`, `gate`, `min_confidence`, `beams`, `precision`,
        `device` and `rewrite_roles`, with the meanings of the flags of those names.
        """
        chosen = RewriteSettings(**settings)
        device = choose_device(chosen.device)
        checkpoint = Checkpoint.load(locate(model), with_gate=chosen.gate)
        prepare(checkpoint, device, chosen.precision)
        return cls(checkpoint, chosen)

    def rewrite(self, history: Sequence[str], text: str) -> Rewrite:
        """Rewrite `text`. `history` is taken as resolved; it alternates, the other speaker last."""
        if isinstance(history, str):
            raise TypeError("history is a list of strings, oldest first, and not one string")
        own = self._settings.rewrite_roles[0]
        roles: tuple[Role, Role] = (own, "assistant" if own == "user" else "user")
        *earlier, turn = (
            Turn(
                dialogue_id="", turn_index=index, role=roles[(len(history) - index) % 2], text=said
            )
            for index, said in enumerate([*history, text])
        )
        cursor = self._cursor([turn])
        for said in earlier:
            cursor.history.add(said)
        self._run([cursor])
        return cursor.rewrites[0]

    def rewrite_dialogues(
        self,
        dialogues: Iterable[Iterable[Turn]],
        on_progress: Callable[[int], object] | None = None,
    ) -> list[list[Rewrite]]:
        """One `Rewrite` for every turn, in order. `on_progress(n)` hears of n more turns done."""
        cursors = [self._cursor(dialogue, on_progress) for dialogue in dialogues]
        self._run(cursors)
        return [cursor.rewrites for cursor in cursors]

    def _cursor(
        self, turns: Iterable[Turn], on_turn: Callable[[int], object] | None = None
    ) -> Cursor:
        shape = self._config.generator
        history = History(
            self._settings.window or shape.window, self._settings.history or shape.history
        )
        return Cursor(turns, history, on_turn or (lambda count: None))

    def _run(self, ready: list[Cursor]) -> None:
        """All dialogues advance together, each as soon as its last turn is done."""
        decoder = decoder_for(self._checkpoint.generator, self._settings.beams)
        # Kept for this call alone, so that no result depends on what a process did before.
        decoded: dict[Prompt, Decoded | Exception] = {}
        decoding: dict[Prompt, list[_Job]] = {}
        with self._lock:
            while ready or decoding:
                if ready and (decoder.hungry or not decoding):
                    jobs, ready = self._screen([job for job in map(self._next_job, ready) if job])
                    for job in jobs:
                        if job.prompt in decoded:
                            ready.append(self._conclude(job, decoded[job.prompt]))
                            continue
                        if job.prompt not in decoding:
                            decoder.submit(job.prompt)
                        decoding.setdefault(job.prompt, []).append(job)
                    continue
                for prompt, output in decoder.advance():
                    decoded[prompt] = output
                    ready += [self._conclude(job, output) for job in decoding.pop(prompt)]

    def _next_job(self, cursor: Cursor) -> _Job | None:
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
                return _Job(cursor, example, prompt)
        return None

    def _screen(self, jobs: list[_Job]) -> tuple[list[_Job], list[Cursor]]:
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

    def _apply_verdict(self, job: _Job, verdict: Verdict | Exception) -> _Job | None:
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
            return _Job(
                job.cursor, example, self._prompter.build(example), same_domain, verdict.need
            )
        job.cursor.finish("unchanged", reason, same_domain=same_domain, history=example.history)
        return None

    def _conclude(self, job: _Job, output: Decoded | Exception) -> Cursor:
        """Turn the generator's output into edits, and keep them or withhold them."""
        cursor, text = job.cursor, job.example.text
        if isinstance(output, Decoded) and math.isnan(sum(output.probabilities)):
            output = FloatingPointError("the model's output is not a number")
        if isinstance(output, Exception):
            cursor.fail(output)
            return cursor

        edits = find_edits(text, self._prompter.decode(list(output.ids)), self._prompter.is_visible)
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
