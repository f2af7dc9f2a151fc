"""Counts of every turn's topic, and the ranked table that is made of them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import pyarrow as pa

from pipelines.clustering.describing import name_of
from pipelines.clustering.model import TopicModel

TURNS_SCHEMA = pa.schema(
    {"dialogue_id": pa.string(), "turn_index": pa.int64(), "topic": pa.int32()}
)
TOPICS_SCHEMA = pa.schema(
    {
        "topic": pa.int32(),
        "name": pa.string(),
        "turns": pa.int64(),
        "dialogues": pa.int64(),
        "words": pa.list_(pa.string()),
        "typical": pa.list_(pa.string()),
        "days": pa.list_(pa.struct({"day": pa.date32(), "turns": pa.int64()})),
    }
)


@dataclass
class Counts:
    turns: Counter[tuple[int, date | None]] = field(default_factory=Counter)  # by topic and day
    dialogues: Counter[int] = field(default_factory=Counter)  # by topic

    @classmethod
    def merge(cls, many: Iterable["Counts"]) -> "Counts":
        merged = cls()
        for counts in many:
            merged.turns.update(counts.turns)
            merged.dialogues.update(counts.dialogues)
        return merged


def ranked(model: TopicModel, counts: Counts) -> list[dict[str, Any]]:
    """The rows of `topics.parquet`."""
    by_day: dict[int, dict[date | None, int]] = {}
    for (topic, day), turns in counts.turns.items():
        by_day.setdefault(topic, {})[day] = turns
    rows: list[dict[str, Any]] = [
        {
            "topic": topic,
            "name": name_of(model.words[topic - 1]),
            "turns": sum(days.values()),
            "dialogues": counts.dialogues[topic],
            "words": model.words[topic - 1],
            "typical": model.typical[topic - 1],
            "days": [{"day": day, "turns": days[day]} for day in sorted(filter(None, days))],
        }
        for topic, days in by_day.items()
    ]
    return sorted(rows, key=lambda row: (-row["turns"], row["topic"]))
