"""Reports of made rows."""

from html.parser import HTMLParser

from pipelines.summary import (
    SummarySettings,
    merge_statistics,
    part_statistics,
    rejected_statistics,
    write_summary,
)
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
