"""Makes `written/` with the code of release 0.1.0. Later code must never write it again.

git worktree add ../released 958e4a7
PYTHONPATH=../released python tests/release/make_written.py
"""

import contextlib
import json
import shutil
from pathlib import Path

import interface
from pipelines.readers.formats import FILE_TYPES, SHAPES

from pipelines import evaluate, ingest, rewrite, train
from pipelines.__main__ import COMMANDS
from tests import tiny

WRITTEN = Path(__file__).resolve().with_name("written")
# A run records absolute paths, so it is made in a place that is the same everywhere.
SCRATCH = Path("/tmp/cgm-0.1.0")
EXPORTERS = (
    "schemas cgm_core cgm_core.metrics "
    "pipelines.readers pipelines.runners pipelines.summary pipelines.transforms"
)
RECIPES = {
    "cgm": """
        generator = {backbone = "llama", lora_rank = 0, learning_rate = 5e-3, epochs = 30}
        gate = {backbone = "bert", lora_rank = 8, learning_rate = 1e-2, epochs = 40}
        thresholds = {min_need = 0.2, min_confidence = 0.1}
    """,
    "tptr": """
        generator.transformer = {width = 64, decoder_layers = 1, pointer = "lambda"}
        generator.backbone = "bert"
        generator.learning_rate = 6e-3
        generator.epochs = 30
        gate.enabled = false
        thresholds.min_confidence = 0.1
    """,
}


def run(command, flags):
    if command.main(flags.split()):
        raise SystemExit(f"{command.__name__} {flags} failed")


def write_logs():
    lessons = [
        t for name in tiny.NAMES for i in range(4) for t in tiny.dialogue(f"{name}{i}", name)
    ]
    Path("lessons.jsonl").write_text("".join(json.dumps(turn) + "\n" for turn in lessons))
    about = {"timestamp": "2024-03-05T14:30:00Z", "domain": "people", "channel": "café"}
    turns = [turn | about for name in tiny.NAMES[:6] for turn in tiny.dialogue(name, name)]
    lines = [*map(json.dumps, turns), '{"dialogue_id": "cut short']
    Path("kept/log.jsonl").write_text("".join(line + "\n" for line in lines))


def write_folders():
    for family in "llama", "bert":
        tiny.save_backbone(Path(family), family)
    for kind, recipe in RECIPES.items():
        Path("recipe.toml").write_text(recipe)
        run(train, f"--config recipe.toml --input lessons.jsonl --output kept/{kind}")
        given = f"--model kept/{kind} --output kept/{kind}-run --part-size 10"
        run(rewrite, f"--input kept/log.jsonl {given}")
    run(ingest, "--input kept/log.jsonl --output kept/ingested")
    run(evaluate, "--input kept/cgm-run --review kept/review.csv")


def write_interface():
    names = [name for package in EXPORTERS.split() for name in interface.exported_by(package)]
    public = {
        "names": {name: " ".join(interface.parameters_of(name)) for name in names},
        "flags": {command: interface.flags_of(command) for command in COMMANDS},
        "formats": [*FILE_TYPES, *SHAPES],
    }
    Path("kept/interface.json").write_text(json.dumps(public, indent=1) + "\n")


if __name__ == "__main__":
    (SCRATCH / "kept").mkdir(parents=True)
    with contextlib.chdir(SCRATCH):
        write_logs()
        write_folders()
        write_interface()
    shutil.copytree(SCRATCH / "kept", WRITTEN)
    shutil.rmtree(SCRATCH)
