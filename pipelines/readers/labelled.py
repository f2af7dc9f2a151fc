"""What `train` reads: labelled logs, or the output of a run, whose rewrites serve as labels."""

import os
from collections.abc import Callable
from dataclasses import replace

from pipelines import files
from pipelines.readers import ReadSettings, read_dialogues
from pipelines.run.folder import REWRITES, RunFolder
from pipelines.run.parts import by_dialogue
from schemas import Rewrite, Turn


def read_labelled(
    pattern: str, reading: ReadSettings, say: Callable[[str], None]
) -> list[list[Turn]]:
    pattern = os.path.expandvars(pattern)
    run = RunFolder(files.absolute(pattern))
    if run.holds_a_run() and run.read_run()["command"] == "rewrite":
        return _labelled_by_run(run, say)
    dialogues, rejected = read_dialogues([pattern], reading)
    if rejected:
        first = f"{rejected[0].source_file}:{rejected[0].source_line}: {rejected[0].reason}"
        say(f"warning: {len(rejected)} unreadable, the first at {first}")
    return dialogues


def _labelled_by_run(run: RunFolder, say: Callable[[str], None]) -> list[list[Turn]]:
    run.read_manifest()
    turns = [turn for part in run.parts(REWRITES) for turn in run.read_rewrites(part)]
    count = sum(map(_takes_the_models_label, turns))
    say(f"{count} turns of {run.root} are labelled by that run's model")
    return [
        [replace(t, reference=t.rewrite) if _takes_the_models_label(t) else t for t in dialogue]
        for dialogue in by_dialogue(turns)
    ]


def _takes_the_models_label(turn: Rewrite) -> bool:
    """The log's own reference wins, and a turn on which the model abstained teaches nothing."""
    return not turn.reference and turn.status in ("rewritten", "unchanged")
