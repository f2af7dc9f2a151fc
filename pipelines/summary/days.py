"""Several runs in one report: the figures of each, and where their models or settings differ."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from cgm_core.metrics.basics import ONE, as_count
from pipelines.summary.merging import Statistics
from pipelines.summary.settings import SummarySettings
from schemas import Rewrite

# These change no row.
_IGNORED_SETTINGS = {*SummarySettings.model_fields, "part_size"}


class Day(NamedTuple):
    """One run. Its counts are of the speakers whose turns are rewritten."""

    name: str
    dates: list[str]  # the first and the last, or fewer
    counts: Counter[str]

    @property
    def confidence(self) -> float | None:
        turns = self.counts["with_confidence"]
        return self.counts["confidence"] / ONE / turns if turns else None


def day_statistics(folder: str, rewrites: Sequence[Rewrite]) -> Statistics:
    """`rewrites` are some rows of the run in `folder`."""
    counts, dates = Counter[str](), Counter[str]()
    for turn in rewrites:
        if turn.reason == "role":
            continue
        counts.update({"turns": 1, turn.status: 1, "unresolved": int(turn.reason == "unresolved")})
        if turn.status == "rewritten" and turn.confidence is not None:
            counts.update(with_confidence=1, confidence=as_count(turn.confidence))
        if turn.timestamp:
            dates[turn.timestamp.date().isoformat()] += 1
    return {"runs": {folder: {"counts": counts, "dates": dates}}}


def days_of(statistics: Statistics, folders: Sequence[str]) -> list[Day]:
    """A run is named by its folder, or by its whole path where two folders share a name."""
    names = [PurePosixPath(folder).name for folder in folders]
    days = []
    for folder, name in zip(folders, names, strict=True):
        found = statistics.get("runs", {}).get(folder, {})
        dates = sorted(found.get("dates", {}))
        days.append(
            Day(
                name if len(set(names)) == len(names) else folder,
                sorted({*dates[:1], *dates[-1:]}),
                Counter(found.get("counts", {})),
            )
        )
    return days


def differences(runs: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Each run's value of whatever differs. What an older run did not record is no difference."""
    found: dict[str, list[Any]] = {}
    models = [run["model"] for run in runs]
    if len({model["fingerprint"] for model in models}) > 1:
        found["model"] = [f"{model['name']} ({model['fingerprint'][:8]})" for model in models]
    recorded = [{"version": run["code"], **run["settings"]} for run in runs]
    for name in dict.fromkeys(name for settings in recorded for name in settings):
        values = [settings[name] for settings in recorded if name in settings]
        if name not in _IGNORED_SETTINGS and any(value != values[0] for value in values):
            found[name] = [settings.get(name, "not recorded") for settings in recorded]
    return found
