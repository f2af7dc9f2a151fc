"""Two Beam stages: topics are fitted to a sample, and then every part's turns are assigned."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq

from pipelines import files
from pipelines.clustering.model import TopicModel, fit_topics
from pipelines.clustering.questions import Encode, Question, questions_of, vectors
from pipelines.clustering.ranking import TOPICS_SCHEMA, TURNS_SCHEMA, Counts, ranked
from pipelines.clustering.sampling import merge_samples
from pipelines.clustering.settings import TopicSettings
from pipelines.clustering.topics_page import topics_page
from pipelines.run import progress
from pipelines.run.folder import EARLIER, REWRITES, RUN, TURNS, RunFolder
from pipelines.run.parts import by_dialogue, part_name
from pipelines.run.series import Series, open_runs
from pipelines.run.stored import PartFile
from pipelines.runners import Runner
from pipelines.runners.base import Stage
from pipelines.stages.merge_all import MergeAll
from schemas import arrow
from schemas.errors import InputError

MODEL, TOPICS, REPORT = "topics.json", "topics.parquet", "report.html"


@dataclass(frozen=True)
class Task:
    name: str  # of its file in `turns`
    rewrites: PartFile
    earlier: PartFile | None  # the rows from which its dialogues go on
    has_earlier_runs: bool  # among the inputs, where those rows are counted


def find_topics(
    inputs: Sequence[str], output: str, runner: Runner, settings: TopicSettings
) -> RunFolder:
    """Everything that can be checked is checked before the output is touched."""
    runner.check_paths([*inputs, output])
    series, folder = open_runs(inputs), RunFolder(files.absolute(output))
    replaced, tasks = _to_replace(folder, settings.overwrite), _tasks(series)
    if not tasks:
        raise InputError("the runs have no user turn to find topics in")
    _encoder(settings)
    # A run whose report left out the users' text keeps it out of this one.
    with_typical = all(run["settings"].get("report_samples") != 0 for run in series.runs)
    about = {"runs": [run.root for run in series.folders], "settings": settings}
    fit = (
        "Sample" >> beam.Map(_sample, settings)
        | "MergeSamples" >> MergeAll(partial(merge_samples, turns=settings.fit_turns))
        | "Fit" >> beam.Map(_fit, folder, settings, replaced, with_typical)
    )
    assign = (
        "Assign" >> beam.Map(_assign, folder, settings)
        | "MergeCounts" >> MergeAll(Counts.merge)
        | "Write" >> beam.Map(_write, folder, about)
    )
    with runner.connected():
        runner.run([Stage("fit", tasks.copy, fit), Stage("assign", tasks.copy, assign)])
    return folder


def read_topics(folder: RunFolder) -> list[dict[str, Any]]:
    file = pq.ParquetFile(pa.BufferReader(files.read_bytes(folder.path(TOPICS))))
    return list(file.read(use_threads=False).to_pylist())


def _to_replace(folder: RunFolder, overwrite: bool) -> list[str]:
    """What an earlier `cgm topics` left. The report is written last, and marks a finished one."""
    if folder.has(RUN):
        raise InputError(f"{folder.root} holds a run, which would be spoilt: give another --output")
    found = [folder.path(name) for name in (REPORT, TOPICS) if folder.has(name)]
    found += [folder.path(TURNS, name) for name in folder.names(TURNS)]
    if folder.has(MODEL):
        saved = files.read_json(folder.path(MODEL))
        if not (isinstance(saved, dict) and saved.keys() == set(TopicModel._fields)):
            raise InputError(f"{folder.path(MODEL)} is not from cgm topics: give another --output")
    elif found:
        raise InputError(f"{found[0]} is not from cgm topics: give another --output")
    if folder.has(REPORT) and not overwrite:
        raise InputError(f"{folder.root} already has topics: give another --output, or --overwrite")
    return found


def _tasks(series: Series) -> list[Task]:
    tasks, named = [], {run["id"] for run in series.runs}
    for number, (folder, run) in enumerate(zip(series.folders, series.runs, strict=True)):
        earlier = {part.name: part for part in folder.parts(EARLIER)}
        has_earlier_runs = all(each["id"] in named for each in run["after"])
        tasks += [
            Task(part_name(number, at), part, earlier.get(part.name), has_earlier_runs)
            for at, part in enumerate(folder.parts(REWRITES))
        ]
    return tasks


def _encoder(settings: TopicSettings) -> Encode:
    from pipelines.clustering.encoder import load_encoder  # and so torch

    try:
        return load_encoder(settings.encoder)
    except InputError as error:
        raise InputError(f"{error} (name another with --encoder)") from error


def _dialogues(*parts: PartFile | None) -> list[list[Question]]:
    rows = (row for part in parts if part for row in arrow.table_to_rewrites(part.read()))
    return [questions_of(dialogue) for dialogue in by_dialogue(rows)]


def _sample(task: Task, settings: TopicSettings) -> tuple[str, Any]:
    return task.name, merge_samples([_dialogues(task.rewrites)], settings.fit_turns)


def _fit(
    sample: Any, folder: RunFolder, settings: TopicSettings, replaced: list[str], with_typical: bool
) -> int:
    model = fit_topics(sample, _encoder(settings), settings.topics)
    if not with_typical:
        model = model._replace(typical=[[] for _ in model.typical])
    files.delete([path for path in replaced if files.exists(path)])
    files.write_json(folder.path(MODEL), model.as_json())
    return model.sampled_turns


def _assign(task: Task, folder: RunFolder, settings: TopicSettings) -> tuple[str, Any]:
    model = TopicModel.from_json(files.read_json(folder.path(MODEL)))
    questions = [each for dialogue in _dialogues(task.earlier, task.rewrites) for each in dialogue]
    topics = model.clusters.assign(vectors(questions, _encoder(settings)))
    # Counted, since a log may repeat an index. An earlier row sorts before a new one.
    waiting = Counter(each[:2] for dialogue in _dialogues(task.earlier) for each in dialogue)
    old: list[tuple[Question, int]] = []
    new: list[tuple[Question, int]] = []
    for question, topic in zip(questions, topics, strict=True):
        waiting[question[:2]] -= 1
        (new if waiting[question[:2]] < 0 else old).append((question, topic))
    rows = [dict(zip(TURNS_SCHEMA.names, (*q[:2], topic), strict=True)) for q, topic in new]
    files.write_parquet(folder.path(TURNS, task.name), pa.Table.from_pylist(rows, TURNS_SCHEMA))
    progress.advance(len(new))

    dialogues = {(question.dialogue_id, topic) for question, topic in new}
    if task.has_earlier_runs:
        dialogues -= {(question.dialogue_id, topic) for question, topic in old}
    turns = Counter((topic, question.day) for question, topic in new)
    return task.name, Counts(turns, Counter(topic for _, topic in dialogues))


def _write(counts: Any, folder: RunFolder, about: dict[str, Any]) -> int:
    model = TopicModel.from_json(files.read_json(folder.path(MODEL)))
    topics = ranked(model, counts)
    files.write_parquet(folder.path(TOPICS), pa.Table.from_pylist(topics, TOPICS_SCHEMA))
    page = topics_page(topics, sampled_turns=model.sampled_turns, **about)
    files.write_bytes(folder.path(REPORT), page.encode())
    return len(topics)
