"""What `train` reads: labelled logs, or the output of a run, whose rewrites serve as labels."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from cgm_core.rewriting.routing import is_from_llm, needs_llm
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
    settings = run.read_run()["settings"]
    below = settings["llm_below"] if settings.get("llm_model") else None
    teaches = partial(_takes_the_models_label, llm_below=below)
    taught = list(filter(teaches, turns))
    by_llm = "" if below is None else f", {sum(map(is_from_llm, taught))} of them by its LLM"
    say(f"{len(taught)} turns of {run.root} are labelled by that run's model{by_llm}")
    return [
        [replace(t, reference=t.rewrite) if teaches(t) else t for t in dialogue]
        for dialogue in by_dialogue(turns)
    ]


def _takes_the_models_label(turn: Rewrite, llm_below: float | None) -> bool:
    """The log's own reference wins. A miss teaches nothing, nor does an unanswered turn."""
    if turn.reference or turn.status not in ("rewritten", "unchanged"):
        return False
    was_for_the_llm = llm_below is not None and needs_llm(turn, llm_below)
    return is_from_llm(turn) or not (was_for_the_llm or turn.reason == "unresolved")
