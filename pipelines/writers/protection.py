"""An export replaces a file of its name, but never a log or a part of a run."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pipelines import files
from pipelines.run.fingerprints import fingerprint_like
from pipelines.run.folder import LLM, OWN_FILES, RUN, TABLES, RunFolder
from pipelines.writers.sources import run_holding
from schemas.errors import InputError

Run = dict[str, Any]
Runs = dict[RunFolder, Run]
_REMEDY = "give another --output"


def check_free(paths: Sequence[str], folders: Sequence[RunFolder]) -> None:
    """Also of the runs that these went on from, and of those beside them that go on from these."""
    taken = list(filter(files.exists, paths))
    runs = _linked(folders, with_later=bool(taken))
    logs = [
        (folder, log) for folder, run in runs.items() for log in run["inputs"] + run["passed_over"]
    ]
    for path in paths:
        for folder in runs:
            name = path.removeprefix(folder.path(""))
            if name in OWN_FILES or name.partition("/")[0] in (*TABLES, LLM):
                raise InputError(f"{path} would spoil the run in {folder.root}: {_REMEDY}")
        for folder, log in logs:
            if path == log["path"] or (path in taken and _is_the_log(path, log)):
                raise InputError(f"{path} is a log that the run read in {folder.root}: {_REMEDY}")
    known = {run["id"] for run in runs.values()}
    gone = [
        each["path"] for run in runs.values() for each in run["after"] if each["id"] not in known
    ]
    log_folders = {_parent(log["path"]) for _, log in logs}
    for path in taken if gone else ():
        if _parent(path) in log_folders:
            raise InputError(
                f"{path} lies among the logs, and {gone[0]}, which may have read it, is gone: "
                f"{_REMEDY}, or delete the file first"
            )


def _linked(folders: Sequence[RunFolder], with_later: bool) -> Runs:
    runs = {folder: folder.read_run() for folder in folders}
    ids = {run["id"] for run in runs.values()}
    for parent in {_parent(folder.root) for folder in folders} if with_later else ():
        for folder, run in _opened(_folders_in(parent)):
            if any(each["id"] in ids for each in run["after"]):
                runs[folder] = run
    waiting = list(runs)
    for folder in waiting:
        found = _earlier(folder, runs[folder], ids)
        ingests = filter(None, (run_holding(log["path"]) for log in runs[folder]["inputs"]))
        for other, run in [*found, *_opened(ingests)]:
            if other not in runs:
                runs[other] = run
                waiting.append(other)
    return runs


def _earlier(folder: RunFolder, run: Run, sought: set[str]) -> Iterator[tuple[RunFolder, Run]]:
    """Each is sought once: beside this run, if they were moved together, or where it was."""
    for earlier in run["after"]:
        if earlier["id"] not in sought:
            sought.add(earlier["id"])
            beside = files.join(_parent(folder.root), earlier["path"].rpartition("/")[2])
            for other, found in _opened(map(RunFolder, [beside, earlier["path"]])):
                yield other, found
                if found["id"] == earlier["id"]:
                    break


def _folders_in(parent: str) -> list[RunFolder]:
    if files.is_remote(parent):
        found = list(files.remote_matches(files.join(glob.escape(parent), "*", RUN)))
    else:
        found = [path.as_posix() for path in Path(f"{parent}/").glob(f"*/{RUN}")]
    return [RunFolder(_parent(path)) for path in found]


def _opened(folders: Iterable[RunFolder]) -> Iterator[tuple[RunFolder, Run]]:
    for folder in folders:
        try:
            yield folder, folder.read_run()
        except InputError:  # It is gone, or is another program's.
            continue


def _is_the_log(path: str, log: dict[str, Any]) -> bool:
    """Under another spelling of its name, or after rotation has renamed it."""
    if not (files.is_remote(path) or files.is_remote(log["path"])):
        then = Path(log["path"])
        if then.exists() and then.samefile(path):
            return True
    # While the log is where it was, this is a copy: an export in which nothing was replaced.
    return _holds(path, log) and not (files.exists(log["path"]) and _holds(log["path"], log))


def _holds(path: str, log: dict[str, Any]) -> bool:
    then: str = log["fingerprint"]
    is_as_long: bool = files.size(path) == log["bytes"]
    return is_as_long and fingerprint_like(then.partition(":")[0], path) == then


def _parent(path: str) -> str:
    return path.rpartition("/")[0]
