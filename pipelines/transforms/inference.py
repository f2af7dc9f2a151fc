"""`Rewriter` as a step of a Beam pipeline."""

from collections.abc import Callable
from typing import Any

import apache_beam as beam

from cgm_core.generators.llm.server import check_server
from pipelines.run.parts import CPU_PART_TURNS, Part
from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint
from schemas import Rewrite
from schemas.errors import InputError
from schemas.settings import RewriteSettings


class RunRewriter(beam.PTransform):
    """Lists of parts in; each part's label and its rewrites out.

    A worker passes the settings through `complete` before it loads the model.
    """

    def __init__(
        self,
        model: PinnedCheckpoint,
        settings: RewriteSettings,
        complete: Callable[[RewriteSettings], RewriteSettings] = lambda settings: settings,
    ) -> None:
        super().__init__()
        self.model, self.settings, self.complete = model, settings, complete

    def expand(self, parts: beam.PCollection) -> beam.PCollection:
        # Beam's inference module imports torch, which `--help` and `ingest` should not wait for.
        from apache_beam.ml.inference.base import RunInference

        from pipelines.transforms.handler import RewriterHandler

        return parts | RunInference(RewriterHandler(self.model, self.settings, self.complete))


class RewriteDialogues(beam.PTransform):
    """Dialogues, each a list of `Turn` in order, to one `Rewrite` a turn.

    `model` is a checkpoint's path on any Beam file system, a hub id, or None for the shipped one.
    About `batch_turns` turns go through it together. `settings` are those of `Rewriter.load`.
    """

    def __init__(
        self, model: str | None = None, *, batch_turns: int = CPU_PART_TURNS, **settings: Any
    ) -> None:
        super().__init__()
        self.model = None if model is None else str(model)
        self.batch_turns = batch_turns
        self.settings = RewriteSettings(**settings)
        if self.settings.llm_max_turns is not None:
            raise InputError("llm_max_turns needs a run's folder to keep count in: use cgm rewrite")

    def expand(self, dialogues: beam.PCollection) -> beam.PCollection:
        check_server(self.settings)
        size = self.batch_turns
        return (
            dialogues
            | beam.BatchElements(min_batch_size=size, max_batch_size=size, element_size_fn=len)
            | beam.Map(_as_part)
            | RunRewriter(PinnedCheckpoint.check(self.model, self.settings), self.settings)
            | beam.FlatMapTuple(_rewrites_of).with_output_types(Rewrite)
        )


def _as_part(dialogues: Any) -> list[Part]:
    return [Part("", [list(dialogue) for dialogue in dialogues])]


def _rewrites_of(_label: str, rewrites: list[Rewrite]) -> list[Rewrite]:
    return rewrites
