"""Dialogues in, rewrites out: example, gate, decode, edits."""

import threading
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from cgm_core.checkpoint.contents import locate
from cgm_core.generators.cgm.prompter import Prompt
from cgm_core.generators.kinds import decoder_for
from cgm_core.generators.search.tokens import Decoded
from cgm_core.kernels.precision import prepare
from cgm_core.kernels.tensors import choose_device
from cgm_core.rewriting.cursor import Cursor
from cgm_core.rewriting.history import History
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.steps import Job, Observer, Steps
from schemas import Rewrite, Turn
from schemas.records import Role
from schemas.settings import RewriteSettings


class Rewriter:
    """Make one with `Rewriter.load`; the constructor is internal. Threads may share it."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        settings: RewriteSettings,
        observe: Observer = lambda rewrite, evidence: None,
    ) -> None:
        self._checkpoint, self._settings = checkpoint, settings
        self._steps = Steps(checkpoint, settings, observe)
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
        shape = self._checkpoint.config.generator
        history = History(
            self._settings.window or shape.window, self._settings.history or shape.history
        )
        return Cursor(turns, history, on_turn or (lambda count: None))

    def _run(self, ready: list[Cursor]) -> None:
        """All dialogues advance together, each as soon as its last turn is done."""
        steps, decoder = self._steps, decoder_for(self._checkpoint.generator, self._settings.beams)
        # Kept for this call alone, so that no result depends on what a process did before.
        decoded: dict[Prompt, Decoded | Exception] = {}
        decoding: dict[Prompt, list[Job]] = {}
        with self._lock:
            while ready or decoding:
                if ready and (decoder.hungry or not decoding):
                    jobs, ready = steps.screen([job for job in map(steps.next_job, ready) if job])
                    for job in jobs:
                        if job.prompt in decoded:
                            ready.append(steps.conclude(job, decoded[job.prompt]))
                            continue
                        if job.prompt not in decoding:
                            decoder.submit(job.prompt)
                        decoding.setdefault(job.prompt, []).append(job)
                    continue
                for prompt, output in decoder.advance():
                    decoded[prompt] = output
                    ready += [steps.conclude(job, output) for job in decoding.pop(prompt)]
