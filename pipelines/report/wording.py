"""Plain words for the names and numbers in a summary."""

_METRICS = {
    "fixed": "Fixed, of the turns that needed it",
    "on_target": "On target, of the rewrites",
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
    "others": "no word is replaced or added",
    "fixed": "at least half of the missing words were restored",
    "on_target": "at least half of the added words are the reference’s",
    "exact_match_complete": "a turn is complete if its reference changes nothing",
    "exact_match": "the turn ends up word for word as its reference, whether or not it was touched",
    "restored_f1": "high when the words added are all of the missing words, and no others",
    "restoration_f1": "the like, on runs of 1, 2 (F2) or 3 (F3) words that hold a restored one",
    "bleu": "overlap with the reference in runs of up to 4 words, whether added or there already",
    "rouge_1": "overlap with the reference in words; -2 is in pairs, -L in the longest sequence",
}

# The three that say most, and then the literature's three.
PLAIN_METRICS = ("fixed", "on_target", "exact_match_complete")
CHARTED_METRICS = ("exact_match", "restored_f1", "bleu")
HEADLINE_METRICS = PLAIN_METRICS + CHARTED_METRICS
LOWER_IS_BETTER = frozenset({"needless_rewrites"})


def metric_name(metric: str) -> str:
    if metric.startswith("cosine_"):
        return f"Cosine, {metric.removeprefix('cosine_')}"
    return _METRICS.get(metric, metric)


def meaning(name: str) -> str:
    """What an utterance type or a metric means; nothing for one that the logs made up."""
    return _MEANINGS.get(name, "")


def many(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"


def setting(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return "default" if value is None else str(value)


def score(value: float | None) -> str:
    return "–" if value is None else f"{value:.1f}"


def chance(value: float | None) -> str:
    """From 0 to 1, as the columns and the flags have it."""
    return "–" if value is None else f"{value:.2f}"


def change(n: int) -> str:
    return f"{n:+,}".replace("-", "\N{MINUS SIGN}") if n else "0"


def signed(value: float | None) -> str:
    return "–" if value is None else f"{value:+z.1f}".replace("-", "\N{MINUS SIGN}")
