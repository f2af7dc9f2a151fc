"""Plain words for the names and numbers in a summary."""

_METRICS = {
    "exact_match": "Exact match",
    "exact_match_needed": "Exact match, rewrite needed",
    "exact_match_complete": "Complete turns left alone",
    "needless_rewrites": "Needless rewrites",
    "restored_precision": "Restored words, precision",
    "restored_recall": "Restored words, recall",
    "restored_f1": "Restored words, F1",
    "restored_rouge_l": "Restored words, ROUGE-L",
    "restoration_f1": "Restoration F1",
    "restoration_f2": "Restoration F2",
    "restoration_f3": "Restoration F3",
    "bleu_1": "BLEU-1",
    "bleu_2": "BLEU-2",
    "bleu": "BLEU-4",
    "rouge_1": "ROUGE-1",
    "rouge_2": "ROUGE-2",
    "rouge_l": "ROUGE-L",
    "bertscore_f1": "BERTScore F1",
    "simcse": "SimCSE",
    "gate_domain_accuracy": "Same domain or not, judged rightly",
    "gate_switch_recall": "Domain switches noticed",
    "gate_need_accuracy": "Needs a rewrite or not, judged rightly",
    "gate_need_recall": "Incomplete turns sent on to the generator",
}

_MEANINGS = {
    "anaphora": "a word such as “it” is replaced",
    "ellipsis": "missing words are added",
    "others": "the turn is complete",
    "no_history": "nothing came before the turn",
    "complete": "the turn already stands alone",
    "low_confidence": "the rewrite was below the threshold",
    "unfaithful": "the rewrite lost or invented words",
    "role": "this speaker’s turns are not rewritten",
    "empty": "the turn has no text",
    "too_long": "the turn is too long for the model",
    "no_prediction": "the file gives no rewrite for the turn",
}

HEADLINE_METRICS = ("exact_match", "restored_f1", "bleu")
LOWER_IS_BETTER = frozenset({"needless_rewrites"})


def metric_name(metric: str) -> str:
    if metric.startswith("cosine_"):
        return f"Cosine, {metric.removeprefix('cosine_')}"
    return _METRICS.get(metric, metric)


def meaning(name: str) -> str:
    """What an utterance type or a reason means; nothing for one that the logs made up."""
    return _MEANINGS.get(name, "")


def many(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def score(value: float | None) -> str:
    return "–" if value is None else f"{value:.1f}"


def signed(value: float | None) -> str:
    return "–" if value is None else f"{value:+z.1f}".replace("-", "\N{MINUS SIGN}")
