"""Beginning, resuming and finishing a run, without harm to what its folder holds."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pipelines import files
from pipelines.run.folder import (
    INGEST,
    MANIFEST,
    OWN_FILES,
    REWRITES,
    RUN,
    TABLES,
    TURNS,
    RunFolder,
)
from pipelines.run.llm_replies import is_a_file_of_replies
from pipelines.run.parts import FIRST_PART, PART_NAME
from schemas import arrow
from schemas.errors import InputError

_UNFINISHED = re.compile(r"_(.+)\.[0-9a-f]{32}")
_REMEDY = "give another --output, or --overwrite to replace what is there"


class Resumable(KeyboardInterrupt):
    """Ctrl-C once the folder is this run's: `--overwrite` would now delete its work."""

    def __init__(self, command: str) -> None:
        super().__init__()
        self.command = command


def begin(
    folder: RunFolder, run: dict[str, Any], defaults: Mapping[str, Any], *, overwrite: bool
) -> None:
    """Start `run` here, or make sure that it is the run that was started here before.

    `defaults` stand for the settings that the code which started it did not have.
    """
    own = _own_files(folder)
    if {file["path"] for file in run["inputs"]} & {folder.path(name) for name in own}:
        raise InputError(f"the input is part of the run in {folder.root}: give another --output")
    finished = [name for name in own if not _is_unfinished(name)]
    # Beside parts, a run.json that does not read is a run's own, and damaged.
    has_parts = RUN in finished and any(name.startswith(f"{TURNS}/") for name in finished)
    if finished and not has_parts and not folder.holds_a_run():
        raise InputError(
            f"{folder.path(finished[0])} is not from a run, and a run would replace it: "
            "give another --output"
        )
    if overwrite:
        _clear(folder, own)
    elif finished:
        begun = _begun_run(folder)
        difference = next(_differences(begun, run, defaults), None)
        is_other_code = begun["code"] != run["code"]
        if "refused" not in begun:
            if difference:
                raise InputError(f"{folder.root} holds a run with {difference}; {_REMEDY}")
            if not is_other_code or _is_past_the_model(folder):
                return
            if folder.names(REWRITES):
                raise other_code(folder)
        if difference or is_other_code:
            _clear(folder, own)
    files.write_json(folder.path(RUN), run)
    # With a part, if only an empty one, the readers know an output that lies inside the input.
    if not folder.has(TURNS, FIRST_PART):
        files.write_parquet(folder.path(TURNS, FIRST_PART), arrow.turns_to_table([]))


def other_code(folder: RunFolder) -> InputError:
    version = folder.read_run()["code"] or "0.1.0"
    return InputError(
        f"{folder.root} holds a run of other code (cgm {version}), and to go on would mix two "
        f"sets of rules; repeat the command with that code, {_REMEDY}"
    )


def mark_refused(folder: RunFolder, reason: str) -> None:
    """A run that was refused before it had any result makes way for the mended command."""
    if not folder.has(MANIFEST) and not folder.names(REWRITES):
        files.write_json(folder.path(RUN), folder.read_run() | {"refused": reason})


def finish(manifest: dict[str, Any], folder: RunFolder) -> None:
    files.delete([folder.path(name) for name in _own_files(folder) if _is_unfinished(name)])
    products = sorted({each["product"] for each in folder.read_run().get("formats", ())} - {""})
    files.write_json(folder.path(MANIFEST), manifest | {"products": products})


def _begun_run(folder: RunFolder) -> dict[str, Any]:
    try:
        return folder.read_run()
    except InputError as error:
        raise InputError(f"{error}; {_REMEDY}") from error


def _is_past_the_model(folder: RunFolder) -> bool:
    """Any code can summarise rows that are all written."""
    wanted = {part.name for part in folder.recorded() if part.table == REWRITES}
    return folder.has(MANIFEST) or (bool(wanted) and wanted <= set(folder.names(REWRITES)))


def _own_files(folder: RunFolder) -> list[str]:
    own = []
    for name in files.list_files(folder.root):
        table, _, file = name.rpartition("/")
        finished = match[1] if (match := _UNFINISHED.fullmatch(file)) else file
        if (not table and finished in OWN_FILES) or is_a_file_of_replies(name):
            own.append(name)
        elif table in TABLES:
            if PART_NAME.fullmatch(finished):
                own.append(name)
            elif file.endswith(".parquet"):
                raise InputError(
                    f"{folder.path(name)} is not a run's file, and would be mixed with the "
                    "output: move it, or give another --output"
                )
    return own


def _clear(folder: RunFolder, own: list[str]) -> None:
    """In an order that leaves a run that can be resumed, if this is cut short."""
    rest = [name for name in own if name not in (MANIFEST, INGEST, RUN)]
    for names in [MANIFEST], [INGEST], rest, [RUN]:
        files.delete([folder.path(name) for name in set(names).intersection(own)])


def _is_unfinished(name: str) -> bool:
    return name.rpartition("/")[2].startswith("_")


def _differences(
    begun: dict[str, Any], run: dict[str, Any], defaults: Mapping[str, Any]
) -> Iterator[str]:
    if begun["command"] != run["command"]:
        yield f"another command ({begun['command']})"
    for name, value in run["settings"].items():
        if (was := begun["settings"].get(name, defaults.get(name))) != value:
            yield f"other settings ({name} was {was}, and is now {value})"
    if run["model"] and begun["model"]["fingerprint"] != run["model"]["fingerprint"]:
        yield f"another model ({begun['model']['name']}, as it was then)"
    if [each["id"] for each in begun["after"]] != [each["id"] for each in run["after"]]:
        were = ", ".join(each["path"] for each in begun["after"]) or "none"
        yield f"other earlier runs (--after was {were})"
    before, now = ({file["path"]: file for file in each["inputs"]} for each in (begun, run))
    for path in sorted(before.keys() | now.keys()):
        if before.get(path) != now.get(path):
            change = "is new" if path not in before else "has changed" if path in now else "is gone"
            yield f"other inputs ({path} {change})"
