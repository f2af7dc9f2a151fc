"""Corpus BLEU from sacreBLEU's per-sentence counts, lower-cased."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from cgm_core.metrics.basics import HAN, Counts, Figure, Prediction

if TYPE_CHECKING:
    from sacrebleu import BLEU

_ORDERS = {"bleu_1": 1, "bleu_2": 2, "bleu": 4}
_CHINESE = re.compile(f"[{HAN}]")


@cache
def _scorer(tokenizer: str) -> "BLEU":
    from sacrebleu import BLEU

    # The stand-in reference gives the signature its `nrefs`.
    return BLEU(lowercase=True, force=True, tokenize=tokenizer, references=[[""]])


def count(prediction: Prediction) -> Counts:
    counts = {"bleu.turns": 1, "bleu.chinese": int(bool(_CHINESE.search(prediction.reference)))}
    # Which tokenizer suits the corpus is known only once every part is counted.
    for tokenizer in ("13a", "zh"):
        score = _scorer(tokenizer).corpus_score([prediction.rewrite], [[prediction.reference]])
        counts[f"bleu.{tokenizer}.length"] = score.sys_len
        counts[f"bleu.{tokenizer}.reference_length"] = score.ref_len
        for order, (hits, ngrams) in enumerate(zip(score.counts, score.totals, strict=True)):
            counts[f"bleu.{tokenizer}.hits{order}"] = hits
            counts[f"bleu.{tokenizer}.ngrams{order}"] = ngrams
    return counts


def figures(counts: Counts) -> Iterator[Figure]:
    n = counts.get("bleu.turns", 0)
    if not n:
        yield from (Figure(metric, None, 0) for metric in _ORDERS)
        return
    tokenizer = "zh" if 2 * counts.get("bleu.chinese", 0) > n else "13a"
    scorer, key = _scorer(tokenizer), f"bleu.{tokenizer}"
    for metric, longest in _ORDERS.items():
        score = scorer.compute_bleu(
            correct=[counts.get(f"{key}.hits{order}", 0) for order in range(longest)],
            total=[counts.get(f"{key}.ngrams{order}", 0) for order in range(longest)],
            sys_len=counts.get(f"{key}.length", 0),
            ref_len=counts.get(f"{key}.reference_length", 0),
            smooth_method=scorer.smooth_method,
            max_ngram_order=longest,
        )
        yield Figure(metric, score.score, n, str(scorer.get_signature()))
