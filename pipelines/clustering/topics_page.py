"""The page of `cgm topics`."""

import math
from collections.abc import Sequence
from datetime import date, timedelta
from typing import Any, NamedTuple

from pipelines.report.page import render

MOST_BARS = 60


class Trend(NamedTuple):
    starts: list[date]  # of each bar
    days_a_bar: int
    last: date
    turns: dict[int, list[int]]  # by topic


def topics_page(topics: Sequence[dict[str, Any]], **about: Any) -> str:
    """`topics` has the rows of `topics.parquet`."""
    turns = sum(topic["turns"] for topic in topics)
    undated = turns - sum(day["turns"] for topic in topics for day in topic["days"])
    trend = _trend(topics)
    return render("topics.html", topics=topics, turns=turns, undated=undated, trend=trend, **about)


def _trend(topics: Sequence[dict[str, Any]]) -> Trend | None:
    days = {each["day"] for topic in topics for each in topic["days"]}
    if len(days) < 2:
        return None
    first, span = min(days), (max(days) - min(days)).days + 1
    step = 1 if span <= MOST_BARS else 7 * math.ceil(span / 7 / MOST_BARS)
    starts = [first + timedelta(offset) for offset in range(0, span, step)]
    turns = {topic["topic"]: [0] * len(starts) for topic in topics}
    for topic in topics:
        for each in topic["days"]:
            turns[topic["topic"]][(each["day"] - first).days // step] += each["turns"]
    return Trend(starts, step, max(days), turns)
