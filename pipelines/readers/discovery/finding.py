"""From names, folders and globs to the files that they mean."""

import glob
import logging
import re
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

from pipelines import files
from pipelines.run.folder import LLM, MANIFEST, OWN_FILES, RUN, TABLES, TURNS, RunFolder
from schemas.errors import InputError

Sizes = dict[str, int]

_RUN_MARKS = (RUN, MANIFEST)
_UNDECODED = re.compile("[\\udc80-\\udcff]")
_logger = logging.getLogger(__name__)


def find_files(patterns: Iterable[str], is_log: Callable[[str], bool]) -> Sizes:
    """Each file once, with its size. `is_log` chooses among the files of a folder."""
    found: Sizes = {}
    for pattern in patterns:
        named, folders = (
            _match_remote(pattern) if files.is_remote(pattern) else _match_local(pattern)
        )
        outputs = _outputs_among(named, folders, pattern)
        logs = _logs(named, folders, is_log, skipped=outputs)
        if outputs and logs:
            _logger.warning("%s: skipped the output of a run, such as %s", pattern, min(outputs))
        elif outputs:
            # With no other logs, the runs are what was meant.
            logs = _logs(named, folders, is_log, skipped=set())
        if not logs:
            cause = "holds no log files" if folders else "matches no file"
            raise InputError(f"--input {pattern} {cause}")
        found |= logs
    if unnamable := next((path for path in found if _UNDECODED.search(path)), None):
        raise InputError(f"the name of {unnamable!a} is not UTF-8; rename the file")
    return dict(sorted(found.items()))


def _logs(
    named: Sizes, folders: dict[str, Sizes], is_log: Callable[[str], bool], skipped: set[str]
) -> Sizes:
    logs = {path: size for path, size in named.items() if path not in skipped}
    for folder, contents in folders.items():
        if folder not in skipped:
            logs |= _logs_in(folder, contents, is_log)
    return logs


def _outputs_among(named: Sizes, folders: dict[str, Sizes], pattern: str) -> set[str]:
    """Those of a glob's matches that are a run's folder or lie in one."""
    matches = [*named, *folders]
    if len(matches) < 2:
        return set()
    start = re.split(r"[*?[]", pattern)[0]
    base = start.rpartition("/")[0]
    if not files.is_remote(pattern):
        # A name is put on the end, so that `logs/` and `logs/day-` both have `logs` as parent.
        base = files.absolute(str(Path(f"{start}name").parent)).rstrip("/")
    is_run = cache(_is_run)

    def is_output(match: str) -> bool:
        path, name = _canonical(match), ""
        while path and not f"{base}/".startswith(f"{path}/"):
            if path not in named and is_run(path):
                return True
            path, _, name = path.rpartition("/")
        # A run written where the glob starts shares that folder with the logs.
        return path == base and is_run(base) and _is_written_by_runs(name)

    return set(filter(is_output, matches))


def _is_run(folder: str) -> bool:
    if not files.is_remote(folder):
        is_marked = any(Path(folder, mark).is_file() for mark in _RUN_MARKS)
        return is_marked and any(Path(folder).glob("turns/part-*"))
    is_marked = any(files.exists(files.join(folder, mark)) for mark in _RUN_MARKS)
    return is_marked and bool(files.remote_matches(f"{glob.escape(folder)}/turns/part-*"))


def _is_written_by_runs(name: str) -> bool:
    return name in (*OWN_FILES, *TABLES, LLM) or _is_hidden(name)


def _logs_in(folder: str, contents: Sizes, is_log: Callable[[str], bool]) -> Sizes:
    """`contents` holds every file below `folder`, by its relative name."""
    names = [name for name in contents if not _is_hidden(name)]
    runs = _run_folders(names)
    if "" in runs:
        if MANIFEST not in names:
            raise InputError(f"{folder} holds an unfinished run; repeat its command to finish it")
        if (run := RunFolder(files.absolute(folder))).has_records():
            run.parts(TURNS)  # raises if one is missing
        logs = [name for name in names if name.startswith("turns/")]
    else:
        # An output folder inside the input is not more input.
        names = [name for name in names if not name.startswith(runs)]
        # Beside other logs, a text file is more likely a note than a transcript.
        texts = [name for name in names if files.extension(name) == ".txt"]
        logs = [name for name in names if is_log(name)] or texts
        if others := sorted(set(names) - set(logs)):
            message = "%s: skipped %d file(s) of other types, such as %s; a glob would read them"
            _logger.warning(message, folder, len(others), others[0])
    prefix = folder.removesuffix("/") + "/"
    return {_canonical(prefix + name): contents[name] for name in logs}


def _run_folders(names: list[str]) -> tuple[str, ...]:
    """The prefixes of folders that `ingest` or `rewrite` wrote."""
    with_turns = {name.rpartition("turns/part-")[0] for name in names if "turns/part-" in name}
    present = set(names)
    return tuple(run for run in with_turns if any(run + mark in present for mark in _RUN_MARKS))


def _is_hidden(name: str) -> bool:
    return any(step.startswith((".", "_", "~$")) for step in name.split("/"))


def _canonical(path: str) -> str:
    """One name for one file. The file's own name stays: a link's extension tells the type."""
    if files.is_remote(path):
        return path
    return (Path(path).parent.resolve() / Path(path).name).as_posix()


def _match_local(pattern: str) -> tuple[Sizes, dict[str, Sizes]]:
    literal = Path(pattern).expanduser()
    if pattern and literal.exists():
        if not (literal.is_file() or literal.is_dir()):
            raise InputError(f"--input {pattern} is a pipe or a device; save it to a file first")
        matches = [literal]
    else:
        matches = [Path(name) for name in glob.glob(str(literal), recursive=True) if pattern]  # noqa: PTH207
    named = {_canonical(str(path)): path.stat().st_size for path in matches if path.is_file()}
    folders = {
        str(folder): {
            path.relative_to(folder).as_posix(): path.stat().st_size
            for path in folder.rglob("*")
            if path.is_file()
        }
        for folder in matches
        if folder.is_dir()
    }
    return named, folders


def _match_remote(pattern: str) -> tuple[Sizes, dict[str, Sizes]]:
    if (named := files.remote_matches(pattern)) or glob.has_magic(pattern):
        return named, {}
    contents = files.remote_contents(pattern)
    return {}, {pattern: contents} if contents else {}
