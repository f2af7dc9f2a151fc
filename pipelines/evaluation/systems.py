"""What can be evaluated: a finished run, or a file of another system's predictions."""

import json
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from operator import itemgetter
from pathlib import PurePosixPath
from typing import Any

from cgm_core.rewriting.history import History
from cgm_core.text.edits import find_edits, utterance_type
from pipelines import files, summary
from pipelines.readers import ReadSettings, read_dialogues
from pipelines.run.folder import RUN, STATISTICS, RunFolder
from pipelines.run.series import Series, as_series, open_runs
from pipelines.runners import Runner
from pipelines.stages.summarising import summarise_stage
from pipelines.summary import SummarySettings
from pipelines.summary.merging import Statistics
from schemas import Rejected, Rewrite, Turn
from schemas.errors import InputError

# How far back the report looks for the source of another system's edit.
_SOURCE_WINDOW = 6
_HISTORY_SHOWN = 2


@dataclass(frozen=True)
class Run:
    """One run, or several days' as one. The last gives the name and the path."""

    name: str
    series: Series

    @property
    def path(self) -> str:
        return self.series.folders[-1].root

    @property
    def description(self) -> dict[str, Any]:
        return self.series.description

    def is_in(self, folder: str) -> bool:
        return self.series.folders == (RunFolder(folder),)

    def parts(self) -> Iterator[list[Rewrite]]:
        return self.series.rewrites()

    def summarise(self, output: str, settings: SummarySettings, runner: Runner) -> Statistics:
        is_in_place = self.is_in(output)
        # Elsewhere the statistics only pass through, under a name that no other file has.
        name = STATISTICS if is_in_place else f"_{STATISTICS}.{uuid.uuid4().hex}"
        with runner.connected():
            runner.run([summarise_stage(self.series.folders, settings, output, name)])
        path = files.join(output, name)
        statistics: Statistics = files.read_json(path)
        if not is_in_place:
            files.delete([path])
        return statistics


@dataclass(frozen=True)
class Predictions:
    """Test sets are small, so these are scored in this process."""

    name: str
    path: str
    rewrites: list[Rewrite]
    rejected: list[Rejected]

    @property
    def description(self) -> dict[str, Any]:
        return {"inputs": [{"path": self.path}]}

    def parts(self) -> Iterator[list[Rewrite]]:
        yield self.rewrites

    def summarise(self, output: str, settings: SummarySettings, runner: Runner) -> Statistics:
        statistics = summary.merge_statistics(
            [
                summary.part_statistics(self.rewrites, settings),
                summary.encoder_statistics(self.rewrites, settings),
                summary.rejected_statistics(self.rejected),
            ]
        )
        summary.write_summary(statistics, output, self.description, settings)
        return statistics


System = Run | Predictions


def open_systems(paths: Sequence[str], reading: ReadSettings, column: str) -> list[System]:
    """Runs that go on from one another are one system, which stands where its first input does."""
    folders = [RunFolder(files.absolute(path)) for path in paths]
    runs = [at for at, folder in enumerate(folders) if folder.has(RUN)]
    systems: list[tuple[int, System]] = []
    names = _names(paths)
    for series in as_series([folders[at].read_run() for at in runs]):
        places = [runs[number] for number in series]
        run = Run(names[places[-1]], open_runs([paths[at] for at in places]))
        systems.append((min(places), run))
    for at in sorted(set(range(len(paths))).difference(runs)):
        systems.append((at, _read_predictions(names[at], paths[at], reading, column)))
    return [system for _, system in sorted(systems, key=itemgetter(0))]


def _names(paths: Sequence[str]) -> list[str]:
    """The inputs' file names, made fit to name folders, and numbered if two are alike."""
    stems = [PurePosixPath(files.absolute(path)).name for path in paths]
    stems = ["".join(c if c.isalnum() or c in "-_." else "_" for c in stem) for stem in stems]
    uses = Counter(stem.casefold() for stem in stems)
    if len(uses) == len(stems):
        return stems
    return [f"{number}-{stem}" for number, stem in enumerate(stems, 1)]


def _read_predictions(name: str, path: str, reading: ReadSettings, column: str) -> Predictions:
    dialogues, rejected = read_dialogues([path], reading)
    if all(_prediction(turn, column) is None for turns in dialogues for turn in turns):
        raise InputError(
            f"{path} is neither a run's folder nor a file of predictions: no turn has a "
            f"{column} field; name another with --prediction-column"
        )
    rewrites = [rewrite for turns in dialogues for rewrite in _as_rewrites(turns, column)]
    return Predictions(name, path, rewrites, rejected)


def _prediction(turn: Turn, column: str) -> str | None:
    value = json.loads(turn.extra or "{}").get(column)
    if isinstance(value, dict | list):
        place = f"{turn.source_file}, line {turn.source_line}"
        raise InputError(f"{place}: {column} is a list or an object, not one rewrite")
    return None if value is None or not str(value).strip() else str(value)


def _as_rewrites(dialogue: list[Turn], column: str) -> Iterator[Rewrite]:
    history = History(_SOURCE_WINDOW, "raw")
    for turn in dialogue:
        yield Rewrite(**asdict(turn), **_outcome(turn, _prediction(turn, column), history))
        history.add(turn)


def _outcome(turn: Turn, prediction: str | None, history: History) -> dict[str, Any]:
    if prediction is None:
        if turn.reference:
            # Left out of the scores, the turns that a system gave up on would flatter it.
            return {"rewrite": turn.text, "status": "failed", "reason": "no_prediction"}
        reason = "no_prediction" if turn.role == "user" else "role"
        return {"rewrite": turn.text, "status": "skipped", "reason": reason}
    edits = find_edits(turn.text, prediction)
    return {
        "rewrite": prediction,
        "status": "unchanged" if prediction == turn.text else "rewritten",
        "edits": tuple(replace(edit, source_turn=history.source_of(edit.insert)) for edit in edits),
        "history": history.example(turn.text).history[-_HISTORY_SHOWN:],
        "predicted_type": utterance_type(turn.text, edits),
    }
