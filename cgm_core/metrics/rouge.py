"""ROUGE F-measures from `rouge-score`, on whole turns and on the restored words alone."""

from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any

from cgm_core.metrics.basics import Counts, Figure, Prediction, fixed, mean
from cgm_core.metrics.restored import added_words
from cgm_core.text.words import is_mark

_METRICS = {"rouge_1": "rouge1", "rouge_2": "rouge2", "rouge_l": "rougeL"}


@cache
def _scorer(*kinds: str) -> Any:
    from rouge_score.rouge_scorer import RougeScorer

    # The library's own tokenizer drops every character that is not Latin.
    return RougeScorer(kinds, tokenizer=SimpleNamespace(tokenize=str.split))


def count(prediction: Prediction) -> Counts:
    text, rewrite, reference = (
        [token for token in tokens if not is_mark(token)] for tokens in prediction.tokens
    )
    scores = _scorer(*_METRICS.values()).score(" ".join(reference), " ".join(rewrite))
    counts = {"rouge.turns": 1} | {kind: fixed(score.fmeasure) for kind, score in scores.items()}
    if wanted := added_words(text, reference):
        scores = _scorer("rougeL").score(" ".join(wanted), " ".join(added_words(text, rewrite)))
        counts |= {"rouge.restoring_turns": 1, "rougeL.restored": fixed(scores["rougeL"].fmeasure)}
    return counts


def figures(counts: Counts) -> Iterator[Figure]:
    for metric, kind in _METRICS.items():
        yield mean(metric, counts, kind, "rouge.turns")
    yield mean("restored_rouge_l", counts, "rougeL.restored", "rouge.restoring_turns")
