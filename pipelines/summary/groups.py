"""The groups that figures are given for: all turns, each utterance type and each domain."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from cgm_core.metrics import Counts
from cgm_core.text.edits import find_edits, utterance_type
from pipelines.summary.merging import Statistics, add, merge_statistics
from schemas import Rewrite, Turn

_LONGEST_LABEL = 200


def label(text: str) -> str:
    return text[:_LONGEST_LABEL]


def true_type(turn: Turn) -> str | None:
    """The log's own label, else what the reference does to the text."""
    if turn.utterance_type:
        return label(turn.utterance_type)
    if turn.reference:
        return utterance_type(turn.text, find_edits(turn.text, turn.reference))
    return None


def shown_type(turn: Rewrite) -> str | None:
    """The true type, else that of the rewrite that was made or withheld."""
    if known := true_type(turn):
        return known
    if turn.candidate is not None:
        return utterance_type(turn.text, find_edits(turn.text, turn.candidate))
    return turn.predicted_type if turn.status == "rewritten" else None


def grouped(counted: Iterable[tuple[Turn, Mapping[str, Counts]]]) -> Statistics:
    """Add each turn's counts, which are by system, to every group that it is in."""
    cells: dict[tuple[str | None, str | None], dict[str, Counts]] = defaultdict(dict)
    for turn, counts in counted:
        add(cells[true_type(turn), turn.domain], counts)

    sums: Statistics = {"all": {}, "utterance_type": {}, "domain": {}}
    for (kind, domain), counts in cells.items():
        add(sums["all"], {"all": counts})
        if kind:
            add(sums["utterance_type"], {kind: counts})
        if domain:
            add(sums["domain"], {label(domain): counts})
    return merge_statistics([sums])
