"""How RunInference loads and calls `Rewriter`. Importing this imports torch."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

from apache_beam.metrics import Metrics
from apache_beam.ml.inference.base import ModelHandler

from cgm_core.rewriting.rewriter import Rewriter
from pipelines.run import progress
from pipelines.run.parts import Part
from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint
from schemas import Rewrite
from schemas.settings import RewriteSettings


class RewriterHandler(ModelHandler):
    def __init__(
        self,
        model: PinnedCheckpoint,
        settings: RewriteSettings,
        complete: Callable[[RewriteSettings], RewriteSettings],
    ) -> None:
        super().__init__()
        self.model, self.settings, self.complete = model, settings, complete

    def load_model(self) -> Rewriter:
        return self.model.load(self.complete(self.settings))

    def run_inference(
        self, batch: Sequence[Part], model: Rewriter, inference_args: Any = None
    ) -> Iterator[tuple[Any, list[Rewrite]]]:
        for part in batch:
            ledger = part.ledger and part.ledger()
            rewriter = model.with_ledger(ledger) if ledger else model
            rewritten = rewriter.rewrite_dialogues(
                part.dialogues, on_progress=progress.advance, earlier=part.earlier
            )
            if ledger:
                ledger.close()
            rewrites = list(chain.from_iterable(rewritten))
            for status, count in Counter(rewrite.status for rewrite in rewrites).items():
                Metrics.counter("cgm", f"turns_{status}").inc(count)
            yield part.label, rewrites

    def should_skip_batching(self) -> bool:
        return True

    def get_num_bytes(self, batch: Sequence[Part]) -> int:
        """By default Beam would pickle each batch to weigh it."""
        return sum(len(turn.text) for part in batch for turns in part.dialogues for turn in turns)
