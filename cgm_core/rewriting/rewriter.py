"""Dialogues in, rewrites out: history, gate, generator, an LLM if one is named, checks."""

import copy
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from cgm_core.checkpoint.contents import locate
from cgm_core.generators.llm.generator import LLMGenerator
from cgm_core.generators.llm.ledger import Ledger
from cgm_core.generators.llm.server import Server, check_server
from cgm_core.kernels.precision import choose_device
from cgm_core.messages import arguments, frames
from cgm_core.rewriting.cursor import Cursor
from cgm_core.rewriting.models import Checkpoint
from cgm_core.rewriting.progress import ProgressEstimate
from cgm_core.rewriting.referral import Referral
from cgm_core.rewriting.scheduler import ReferringScheduler, Scheduler
from cgm_core.rewriting.steps import Observer, Steps
from schemas import Rewrite, Turn
from schemas.settings import Effort, RewriteSettings

if TYPE_CHECKING:
    import pandas as pd

Progress = Callable[[int], object]
Earlier = Mapping[str, Sequence[Rewrite]]


class Rewriter:
    """Make one with `Rewriter.load`; the constructor is internal. Threads may share it."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        settings: RewriteSettings,
        observe: Observer | None = None,
    ) -> None:
        self._checkpoint, self._settings = checkpoint, settings
        self._steps = Steps(checkpoint, settings, observe)
        self._lock = threading.Lock()
        self._server = Server(settings) if settings.llm else None
        self._ledger = Ledger(settings.llm_max_turns)

    @classmethod
    def load(
        cls, model: str | Path | None = None, *, check_llm: bool = True, **settings: Any
    ) -> "Rewriter":
        """Load a checkpoint by path or hub id, or a shipped English one: "default" or "large".

        The settings are `effort`, `policy`, `history`, `window`, `gate`, `min_confidence`,
        `beams`, `precision`, `device`, `rewrite_roles`, `llm` and those that begin with `llm_`,
        with the meanings of the flags of those names. `check_llm` tries the LLM's server with
        one request.
        """
        chosen = RewriteSettings(**settings)
        if check_llm:
            check_server(chosen)
        device = choose_device(chosen.device)
        checkpoint = Checkpoint.load(
            locate(model),
            with_gate=chosen.gate,
            with_generator=chosen.effort != "fast",
            as_stored=True,
        )
        checkpoint.prepare(device, chosen.precision)
        return cls(checkpoint, chosen)

    def rewrite(self, history: Iterable[arguments.Said], text: arguments.Said) -> Rewrite:
        """Rewrite `text`. `history` is taken as resolved, and may be OpenAI's messages.

        Plain strings alternate, the other speaker last.
        """
        *earlier, turn = arguments.as_exchange(history, text, self._settings.rewrite_roles[0])
        cursor = self._cursor([turn])
        for said in earlier:
            cursor.history.add(said)
        self._run([cursor])
        return arguments.with_failures([turn], cursor.rewrites)[0]

    @overload
    def rewrite_dialogues(
        self,
        dialogues: Iterable[Iterable[arguments.Message]],
        on_progress: Progress | None = None,
        *,
        earlier: Earlier | None = None,
    ) -> list[list[Rewrite]]: ...

    @overload
    def rewrite_dialogues(
        self, dialogues: "pd.DataFrame", on_progress: Progress | None = None
    ) -> "pd.DataFrame": ...

    def rewrite_dialogues(
        self, dialogues: Any, on_progress: Progress | None = None, *, earlier: Earlier | None = None
    ) -> Any:
        """One `Rewrite` for every turn, in order; or a DataFrame of turns, with new columns.

        `on_progress(n)` hears that n more turns' share of the work is done. `earlier` has, by
        dialogue id, the rows of an earlier call from which a dialogue goes on.
        """
        if frames.is_frame(dialogues):
            rewrite = partial(self.rewrite_dialogues, on_progress=on_progress, earlier=earlier)
            return frames.with_rewrites(dialogues, rewrite)
        listed = arguments.as_dialogues(dialogues)
        turns = [turn for dialogue in listed for turn in dialogue]
        progress = ProgressEstimate(
            turns, self._settings.rewrite_roles, on_progress or (lambda count: None)
        )
        cursors = [self._cursor(dialogue, progress.note) for dialogue in listed]
        for cursor in cursors:
            if earlier and not cursor.done:
                for row in earlier.get(cursor.turn.dialogue_id, ()):
                    cursor.history.add(row, row.rewrite)
        self._run(cursors, progress.report)
        return list(map(arguments.with_failures, listed, (cursor.rewrites for cursor in cursors)))

    def with_ledger(self, ledger: Ledger) -> "Rewriter":
        """Internal: the same models, with the LLM's requests counted and kept in `ledger`."""
        other = copy.copy(self)
        other._ledger = ledger
        return other

    def local_at(self, effort: Effort) -> "Rewriter":
        """Internal: the same models at another effort, with no LLM."""
        settings = self._settings.model_copy(update={"effort": effort, "llm": None})
        return Rewriter(self._checkpoint, settings)

    def _cursor(
        self, turns: Iterable[Turn], on_turn: Callable[[Rewrite], object] = lambda row: None
    ) -> Cursor:
        return Cursor(turns, self._steps.history(), on_turn)

    def _run(
        self, cursors: list[Cursor], report: Callable[[int], object] = lambda waiting: None
    ) -> None:
        if self._server:
            llm = LLMGenerator(self._server, self._settings, self._ledger)
            referral = Referral(llm, self._settings, self._steps.examiner)
            scheduler: Scheduler = ReferringScheduler(cursors, self._steps, referral)
        else:
            scheduler = Scheduler(cursors, self._steps)
        with self._lock:
            scheduler.run(report)
