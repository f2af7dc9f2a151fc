"""The statistics of one part that need no encoder."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from cgm_core import metrics
from cgm_core.metrics import Counts, Prediction, coverage
from cgm_core.rewriting.history import is_spoken
from pipelines.report.explaining import cause, judge
from pipelines.run.parts import by_dialogue
from pipelines.summary.excerpts import sample_dialogues, sample_phrases, sample_rejected
from pipelines.summary.groups import grouped, label, shown_type
from pipelines.summary.merging import Statistics, add, merge_statistics
from pipelines.summary.settings import SummarySettings
from schemas import Rejected, Rewrite

# A reason may quote its record. Without the quotation it can be counted, and holds nobody's name.
_QUOTED = re.compile(r"""(?<= )['"].*['"]""", re.DOTALL)


def part_statistics(rewrites: Sequence[Rewrite], settings: SummarySettings) -> Statistics:
    """`rewrites` holds whole dialogues."""
    dialogues = by_dialogue(rewrites)
    statistics = grouped(counted for turns in dialogues for counted in _count_turns(turns))
    statistics["totals"] = {
        "dialogues": len(dialogues),
        "edits": sum(len(turn.edits) for turn in rewrites if turn.status == "rewritten"),
        "roles": Counter(turn.role for turn in rewrites if turn.reason != "role"),
    }
    statistics["reasons"], statistics["coverage"], statistics["shown_types"] = {}, {}, {}
    for turn in rewrites:
        add(statistics["reasons"], _count_cause(turn))
        add(statistics["coverage"], coverage.count(turn))
        if turn.status in ("rewritten", "abstained") and (kind := shown_type(turn)):
            add(statistics["shown_types"], {kind: {turn.status: 1}})
    if settings.report_samples:
        statistics["dialogues"] = sample_dialogues(dialogues, settings.report_samples)
        statistics["phrases"] = sample_phrases(rewrites)
    return merge_statistics([statistics])


def rejected_statistics(rejected: Iterable[Rejected]) -> Statistics:
    records = list(rejected)
    reasons = Counter(label(_QUOTED.sub("…", record.reason)) for record in records)
    table = {reason: {"records": n} for reason, n in reasons.items()}
    return merge_statistics([{"rejected": table, "rejected_records": sample_rejected(records)}])


def _count_cause(turn: Rewrite) -> dict[str, Counts]:
    """A turn with a reason kept its text, so a reference shows whether it was missed."""
    if not (name := cause(turn)):
        return {}
    counts = {str(turn.status): 1}
    if verdict := judge(turn):
        counts |= {"checked": 1, "missed": int(verdict.kind == "missed")}
    return {label(name): counts}


def _count_turns(dialogue: list[Rewrite]) -> Iterator[tuple[Rewrite, dict[str, Counts]]]:
    previous_domain = None
    for turn in dialogue:
        counts = {"model": metrics.count_row(turn, previous_domain)}
        if turn.reference:
            scores = {
                rewrite: metrics.count(Prediction(turn.text, rewrite, turn.reference))
                for rewrite in {turn.text, turn.rewrite}
            }
            counts["model"] |= scores[turn.rewrite]
            counts["unchanged"] = scores[turn.text]
            if counts["model"].keys() >= {"right", "on_target.turns"}:
                counts["model"]["on_target.exact"] = 1
            if turn.reason == "role":
                counts["model"]["other_roles.labelled"] = 1
        yield turn, counts
        if is_spoken(turn):
            previous_domain = turn.domain or previous_domain
