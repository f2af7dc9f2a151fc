"""Reports of made rows."""

from datetime import UTC, datetime
from html.parser import HTMLParser

from pipelines.summary import (
    SummarySettings,
    merge_statistics,
    part_statistics,
    rejected_statistics,
    write_summary,
)
from pipelines.summary.days import day_statistics
from tests.made_rewrites import dialogue, reply, turn, withheld

SMALL = [
    dialogue(
        "right",
        reply("Try the Golden Wok or Nandos."),
        turn(
            "Where is it?",
            "Where is the Golden Wok?",
            source=0,
            reference="Where is the Golden Wok?",
        ),
        turn("How far?", "How far is Nandos?", source=0, reference="How far is Nandos?"),
    ),
    dialogue("wrong", turn("Why?", "Why Rome?", reference="Why Oslo?")),
    dialogue("withheld", withheld("Is it?", "Is Rome?", reference="Is Rome?", confidence=0.1)),
]


def write(folder, rewrites, rejected=(), run=None, shown=40):
    parts = part_statistics(rewrites, SummarySettings()), rejected_statistics(rejected)
    settings = SummarySettings(report_samples=shown)
    write_summary(merge_statistics(parts), str(folder), run or {}, settings)
    return folder / "report.html"


def write_days(folder, is_alike):
    monday = dialogue(
        "a",
        turn("Hi", timestamp=datetime(2025, 3, 3, tzinfo=UTC)),
        reply("Rome."),
        turn("Why?", "Why Rome?", confidence=0.8, timestamp=datetime(2025, 3, 4, tzinfo=UTC)),
    )
    tuesday = dialogue("b", withheld("Who?", "Who won?", confidence=0.1))
    model = {"name": "m", "fingerprint": "a" * 64, "min_confidence": 0.2}
    settings = {"effort": "fast", "min_confidence": None, "part_size": 5}
    first = {"code": "1.0", "model": model, "settings": settings}
    last = first | {"settings": settings | {"part_size": 9, "newer": True}}
    if not is_alike:
        last["model"] = model | {"fingerprint": "b" * 64}
        last["settings"] |= {"effort": "balanced", "min_confidence": 0.5}
    days = day_statistics("/out/mon", monday), day_statistics("/out/tue", tuesday)
    statistics = merge_statistics([part_statistics(monday + tuesday, SummarySettings()), *days])
    run = last | {"runs": {"/out/mon": first, "/out/tue": last}}
    write_summary(statistics, str(folder), run, SummarySettings())
    return folder / "report.html"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data
