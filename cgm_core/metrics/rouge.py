"""ROUGE F-measures, on whole turns and on the added words alone."""

from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any

from rapidfuzz.distance import Indel

from cgm_core.metrics.added_words import added_words
from cgm_core.metrics.basics import Counts, Figure, Prediction, as_count, mean
from cgm_core.text.words import is_mark

_METRICS = {"rouge_1": "rouge1", "rouge_2": "rouge2", "rouge_l": "rougeL"}
# The time that ROUGE-L takes grows with the square of this.
MOST_WORDS = 100_000


@cache
def _ngram_scorer() -> Any:
    from rouge_score.rouge_scorer import RougeScorer

    # The library's own tokenizer drops every character that is not Latin.
    return RougeScorer(["rouge1", "rouge2"], tokenizer=SimpleNamespace(tokenize=str.split))


def count(prediction: Prediction) -> Counts:
    text, rewrite, reference = (
        [token for token in tokens if not is_mark(token)][:MOST_WORDS]
        for tokens in prediction.tokens
    )
    scores = _ngram_scorer().score(" ".join(reference), " ".join(rewrite))
    counts = {"rouge.turns": 1} | {kind: as_count(score.fmeasure) for kind, score in scores.items()}
    counts["rougeL"] = as_count(_rouge_l(reference, rewrite))
    if wanted := added_words(text, reference):
        score = _rouge_l(wanted, added_words(text, rewrite))
        counts |= {"rouge.restoring_turns": 1, "rougeL.restored": as_count(score)}
    return counts


def _rouge_l(reference: list[str], rewrite: list[str]) -> float:
    """Twice the longest common subsequence over both lengths, in linear memory.

    `rouge-score` fills a table of every pair of words, which takes gigabytes for one pasted log.
    """
    return Indel.normalized_similarity(reference, rewrite) if reference else 0.0


def figures(counts: Counts) -> Iterator[Figure]:
    for metric, kind in _METRICS.items():
        yield mean(metric, counts, kind, "rouge.turns")
    yield mean("restored_rouge_l", counts, "rougeL.restored", "rouge.restoring_turns")
