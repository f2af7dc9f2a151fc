"""Join the edits in data/edits to the public chats that they label.

python recipes/labelled_chats.py "$CGM_DATA" build/chats
"""

import argparse
import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cgm_core import Edit
from cgm_core.text.edits import apply_edits

EDITS = Path(__file__).parents[1] / "data" / "edits"


def labelled(log: Path, edits: Path) -> Iterator[dict[str, Any]]:
    """The turns of each dialogue that has a label."""
    labels = {
        (label["dialogue_id"], label["turn_index"]): label
        for label in map(json.loads, edits.read_bytes().splitlines())
    }
    dialogues = {dialogue_id for dialogue_id, _ in labels}
    for turn in map(json.loads, gzip.decompress(log.read_bytes()).splitlines()):
        if label := labels.pop((turn["dialogue_id"], turn["turn_index"]), None):
            reference = apply_edits(turn["text"], [Edit(*edit) for edit in label.pop("edits")])
            yield turn | label | {"reference": reference}
        elif turn["dialogue_id"] in dialogues:
            yield turn
    if labels:
        raise SystemExit(f"{log} lacks {len(labels)} of the turns that {edits.name} labels")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    for edits in sorted(EDITS.glob("*.jsonl")):
        turns = labelled(arguments.data / "chats" / f"{edits.stem}.unlabelled.jsonl.gz", edits)
        (arguments.output / edits.name).write_text("".join(json.dumps(t) + "\n" for t in turns))
