"""The statistics of one part that need an encoder. Torch is imported only if one is asked for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from cgm_core.checkpoint.hub import Pretrained
from cgm_core.metrics import Counts, similarity
from cgm_core.metrics.similarity import Encoder
from cgm_core.rewriting.history import is_spoken
from pipelines.run.parts import by_dialogue
from pipelines.summary.groups import grouped
from pipelines.summary.merging import Statistics
from pipelines.summary.settings import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, SummarySettings
from schemas import Example, Rewrite
from schemas.errors import InputError


def check_encoders(settings: SummarySettings) -> None:
    """Raise InputError if an encoder cannot be had."""
    for metric in settings.metrics:
        try:
            # Not kept: the memory is the rewriter's until the metrics' turn comes.
            _load(metric, _encoder_name(metric, settings, []))
            if metric == "bertscore" and not settings.bertscore_model:
                Pretrained(MULTILINGUAL_ENCODER).config()  # the weights wait until they are needed
        except InputError as error:
            raise InputError(f"{error} (name another with --{metric}-model)") from error


def encoder_statistics(rewrites: Sequence[Rewrite], settings: SummarySettings) -> Statistics:
    """`rewrites` holds whole dialogues."""
    return grouped(encoder_counts(rewrites, settings)) if settings.metrics else {}


def encoder_counts(
    rewrites: Sequence[Rewrite], settings: SummarySettings
) -> Iterator[tuple[Rewrite, dict[str, Counts]]]:
    """Each labelled turn with its counts by system, once for each metric."""
    work: dict[tuple[str, str], list[Rewrite]] = defaultdict(list)
    for dialogue in by_dialogue(rewrites):
        if labelled := [turn for turn in dialogue if turn.reference]:
            for metric in dict.fromkeys(settings.metrics):
                work[metric, _encoder_name(metric, settings, dialogue)] += labelled

    for metric_and_name, turns in work.items():
        encoder = _load_once(*metric_and_name)
        pairs = sorted({(said, t.reference or "") for t in turns for said in (t.rewrite, t.text)})
        scores = dict(zip(pairs, encoder.score(*zip(*pairs, strict=True)), strict=True))
        for turn in turns:
            said = {"model": turn.rewrite, "unchanged": turn.text}
            counts = {
                system: similarity.count(encoder, scores[text, turn.reference or ""])
                for system, text in said.items()
            }
            yield turn, counts


def _encoder_name(metric: str, settings: SummarySettings, dialogue: list[Rewrite]) -> str:
    if metric == "simcse":
        return settings.simcse_model
    if settings.bertscore_model:
        return settings.bertscore_model
    from cgm_core.text.language import is_foreign

    # A dialogue decides, not a part, so that the part size changes no figure.
    said = Example((), " ".join(turn.text for turn in dialogue if is_spoken(turn)))
    return MULTILINGUAL_ENCODER if said.text and is_foreign(said, "en") else ENGLISH_ENCODER


def _load(metric: str, name: str) -> Encoder:
    if metric == "simcse":
        from cgm_core.metrics.simcse import SentenceCosine

        return SentenceCosine(name)
    from cgm_core.metrics.bertscore import BertScore

    return BertScore(name)


_load_once = lru_cache(maxsize=3)(_load)
