"""Makes `written-2/`, in output and checkpoint format 2. Later code must never write it again.

git worktree add ../released 6c928a9
PYTHONPATH=../released python tests/release/make_written_2.py
"""

import contextlib
import json
import shutil
from pathlib import Path

from pipelines import evaluate, rewrite, train
from tests import tiny

WRITTEN = Path(__file__).resolve().with_name("written-2")
# A run records absolute paths, so it is made in a place that is the same everywhere.
SCRATCH = Path("/tmp/cgm-format-2")
RECIPE = """
sources = [{input = "full.jsonl"}, {input = "minimal.jsonl", policy = "minimal"}]
dev = ["full.jsonl"]
minimal_dev = ["minimal.jsonl"]
generator = {backbone = "llama", lora_rank = 0, learning_rate = 5e-3, epochs = 20, checks = 1}
thresholds = {min_need = 0.2, min_confidence = 0.1}
minimal_thresholds = {min_need = 0.2, min_confidence = 0.1}

[gate]
backbone = "bert"
editor = true
lora_rank = 0
learning_rate = 5e-3
epochs = 30
checks = 1
augmentation = {}
"""


def run(command, flags):
    if command.main(flags.split()):
        raise SystemExit(f"{command.__name__} {flags} failed")


def write_lines(path, turns, *more):
    Path(path).write_text("".join(line + "\n" for line in [*map(json.dumps, turns), *more]))


def write_logs():
    """The policies differ on the last turn, which only the full one rewrites."""
    for policy, thanks in ("full", "Thanks for {}."), ("minimal", "Thanks."):
        lessons = []
        for name in tiny.NAMES:
            for copy in range(3):
                *turns, last = tiny.dialogue(f"{policy}-{name}{copy}", name)
                lessons += [*turns, last | {"reference": thanks.format(name)}]
        write_lines(f"{policy}.jsonl", lessons)
    about = {"timestamp": "2024-03-05T14:30:00Z", "channel": "café"}
    turns = [turn | about for name in tiny.NAMES[:6] for turn in tiny.dialogue(name, name)]
    # Ada's dialogue goes on in the second log.
    write_lines("kept/monday.jsonl", turns[:2] + turns[5:], '{"dialogue_id": "cut short')
    write_lines("kept/tuesday.jsonl", turns[2:5])


def write_folders():
    for family in "llama", "bert":
        tiny.save_backbone(Path(family), family)
    Path("recipe.toml").write_text(RECIPE)
    run(train, "--config recipe.toml --output kept/cgm")
    given = "--model kept/cgm --part-size 15 --precision fp32"
    run(rewrite, f"--input kept/monday.jsonl --output kept/monday {given}")
    run(rewrite, f"--input kept/tuesday.jsonl --output kept/tuesday --after kept/monday {given}")
    run(evaluate, "--input kept/monday --review kept/review.csv")


if __name__ == "__main__":
    (SCRATCH / "kept").mkdir(parents=True)
    with contextlib.chdir(SCRATCH):
        write_logs()
        write_folders()
    shutil.copytree(SCRATCH / "kept", WRITTEN)
    shutil.rmtree(SCRATCH)
