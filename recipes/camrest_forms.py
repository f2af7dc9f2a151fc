"""Write the forms of CamRest's training turns that `camrest.train.jsonl` lacks.

The corpus gives most incomplete turns both an ellipsis and a coreference form, and the labelled
file holds one of them. Only dialogues of that file are used, so no dev or test turn gets in.

    python recipes/camrest_forms.py "$CGM_DATA" build/camrest_forms.jsonl
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def other_forms(data: Path) -> Iterator[dict[str, Any]]:
    corpus = json.loads((data / "native/CamRest676_annotated.json").read_bytes())
    for line in (data / "labelled/camrest.train.jsonl").read_bytes().splitlines():
        turn = json.loads(line)
        if turn["role"] == "user":
            dialogue = corpus[int(turn["dialogue_id"].removeprefix("camrest-"))]
            user = dialogue["dial"][turn["turn_index"] // 2]["usr"]
            forms = (
                user[f"transcript_with_{kind}"].strip() for kind in ("ellipsis", "coreference")
            )
            other = next((form for form in forms if form and form != turn["text"]), None)
            del turn["utterance_type"]
            turn |= {"text": other} if other else {"text": turn["reference"], "reference": None}
        yield turn


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text("".join(json.dumps(t) + "\n" for t in other_forms(arguments.data)))
