"""From files, folders and globs to the files that they mean."""

import glob
import logging
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from pipelines.readers.storage import is_remote
from schemas.errors import InputError

Sizes = dict[str, int]

_RUN_MARKS = ("run.json", "manifest.json")
_UNDECODED = re.compile("[\\udc80-\\udcff]")
_logger = logging.getLogger(__name__)


def find_files(patterns: Iterable[str], is_log: Callable[[str], bool]) -> Sizes:
    """Each file once, with its size. `is_log` chooses among the files of a folder."""
    found: Sizes = {}
    for pattern in patterns:
        files, folders = _match_remote(pattern) if is_remote(pattern) else _match_local(pattern)
        for folder, contents in folders.items():
            files |= _logs_in(folder, contents, is_log)
        if not files:
            cause = "holds no log files" if folders else "matches no file"
            raise InputError(f"--input {pattern} {cause}")
        found |= files
    if unnamable := next((path for path in found if _UNDECODED.search(path)), None):
        raise InputError(f"the name of {unnamable!a} is not UTF-8; rename the file")
    return dict(sorted(found.items()))


def _logs_in(folder: str, contents: Sizes, is_log: Callable[[str], bool]) -> Sizes:
    """`contents` holds every file below `folder`, by its relative name."""
    names = [name for name in contents if not _is_hidden(name)]
    runs = _run_folders(names)
    if "" in runs:
        if "manifest.json" not in names:
            raise InputError(f"{folder} holds an unfinished run; repeat its command to finish it")
        logs = [name for name in names if name.startswith("turns/")]
    else:
        # An output folder inside the input is not more input.
        names = [name for name in names if not name.startswith(runs)]
        logs = [name for name in names if is_log(name)]
        if others := sorted(set(names) - set(logs)):
            message = "%s: skipped %d file(s) of other types, such as %s"
            _logger.warning(message, folder, len(others), others[0])
    prefix = folder.removesuffix("/") + "/"
    return {_canonical(prefix + name): contents[name] for name in logs}


def _run_folders(names: list[str]) -> tuple[str, ...]:
    """The prefixes of folders that `ingest` or `rewrite` wrote."""
    with_turns = {name.rpartition("turns/part-")[0] for name in names if "turns/part-" in name}
    present = set(names)
    return tuple(run for run in with_turns if any(run + mark in present for mark in _RUN_MARKS))


def _is_hidden(name: str) -> bool:
    return any(part.startswith((".", "_", "~$")) for part in name.split("/"))


def _canonical(path: str) -> str:
    """One name for one file. The last part stays: a link's own extension tells the type."""
    return path if is_remote(path) else str(Path(path).parent.resolve() / Path(path).name)


def _match_local(pattern: str) -> tuple[Sizes, dict[str, Sizes]]:
    literal = Path(pattern).expanduser()
    if pattern and literal.exists():
        if not (literal.is_file() or literal.is_dir()):
            raise InputError(f"--input {pattern} is a pipe or a device; save it to a file first")
        matches = [literal]
    else:
        matches = [Path(name) for name in glob.glob(str(literal), recursive=True) if pattern]  # noqa: PTH207
    files = {_canonical(str(path)): path.stat().st_size for path in matches if path.is_file()}
    folders = {
        str(folder): {
            path.relative_to(folder).as_posix(): path.stat().st_size
            for path in folder.rglob("*")
            if path.is_file()
        }
        for folder in matches
        if folder.is_dir()
    }
    return files, folders


def _match_remote(pattern: str) -> tuple[Sizes, dict[str, Sizes]]:
    from apache_beam.io.filesystems import FileSystems

    def match(wanted: str) -> Sizes:
        (result,) = FileSystems.match([wanted])
        # Stores keep empty objects that stand for folders.
        return {f.path: f.size_in_bytes for f in result.metadata_list if not f.path.endswith("/")}

    folder = pattern.removesuffix("/") + "/"
    try:
        store = FileSystems.get_filesystem(pattern)
        is_below_bucket = folder.count("/") > 3
        if is_below_bucket and pattern != folder and store.exists(pattern):
            return {pattern: store.size(pattern)}, {}
        if glob.has_magic(pattern):
            return match(pattern), {}
        contents = {path.removeprefix(folder): size for path, size in match(folder + "**").items()}
    except (OSError, ValueError) as error:
        raise InputError(f"cannot list {pattern}: {' '.join(str(error).split())}") from None
    return {}, {folder: contents} if contents else {}
