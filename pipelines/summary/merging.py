"""Statistics, and how they merge: in any order and grouping, to the same bounded result.

Statistics are a JSON-able dict of three kinds of section:

    sums      nested dicts of whole numbers
    tables    {label: sums}, for labels that come from the logs and so may be countless
    samples   {"size": k, "items": [[rank, item], ...]}, the k items of lowest rank
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

Statistics = dict[str, Any]

MOST_LABELS = 100
OTHER_LABELS = "(other)"
_TABLES = ("utterance_type", "shown_types", "domain", "reasons", "rejected")
_SAMPLES = ("dialogues", "phrases", "rejected_records")


def rank(*identity: object) -> str:
    """A place in a shuffled order that is the same on every machine."""
    return hashlib.blake2b(json.dumps(identity).encode(), digest_size=8).hexdigest()


def add(total: dict[str, Any], sums: Mapping[str, Any]) -> None:
    """Add `sums` into `total`, which comes to share nothing with it."""
    for key, value in sums.items():
        if isinstance(value, int):
            total[key] = total.get(key, 0) + value
        else:
            add(total.setdefault(key, {}), value)


def sample(size: int, items: Iterable[list[Any]]) -> dict[str, Any]:
    lowest = sorted(items, key=lambda item: item[0])[:size]
    return {"size": size, "items": lowest}


def sampled(statistics: Statistics, section: str) -> list[Any]:
    return [item for _, item in statistics.get(section, {}).get("items", [])]


def without_text(statistics: Statistics) -> Statistics:
    """Counts alone. A reason loses what follows its colon, which may quote a record."""
    counts = {name: section for name, section in statistics.items() if name not in _SAMPLES}
    for name in ("reasons", "rejected"):
        counts[name] = {}
        for reason, sums in statistics.get(name, {}).items():
            add(counts[name], {reason.partition(":")[0]: sums})
    return counts


def merge_statistics(many: Iterable[Statistics]) -> Statistics:
    merged: Statistics = {}
    for statistics in many:
        for name, section in statistics.items():
            if name in _SAMPLES:
                held = merged.get(name, {"size": section["size"], "items": []})
                size = min(held["size"], section["size"])
                merged[name] = sample(size, held["items"] + section["items"])
            else:
                add(merged.setdefault(name, {}), section)
            if name in _TABLES:
                _fold_surplus(merged[name])
    return merged


def _fold_surplus(table: dict[str, Any]) -> None:
    """Keep labels by rank, not by size: one kept in the end was then never folded on the way."""
    labels = table.keys() - {OTHER_LABELS}
    if len(labels) > MOST_LABELS:
        for label in sorted(labels, key=rank)[MOST_LABELS:]:
            add(table.setdefault(OTHER_LABELS, {}), table.pop(label))
