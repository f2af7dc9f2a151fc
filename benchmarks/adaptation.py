"""What the review loop gains in a new domain. References play the person who corrects the sheet.

python -m benchmarks.adaptation data/freight.pool.jsonl data/freight.test.jsonl out/adaptation
"""

import argparse
import csv
from pathlib import Path

from pipelines import evaluate, rewrite, train
from pipelines.readers import ReadSettings, read_dialogues
from pipelines.readers.shapes.review_sheet import guarded


def run(command: object, *flags: object) -> None:
    if command.main([str(flag) for flag in flags]):
        raise RuntimeError(f"{command.__name__} failed")


def correct(sheet: Path, pool: str, corrected: Path) -> None:
    dialogues, _ = read_dialogues([pool], ReadSettings())
    references = {(t.dialogue_id, t.turn_index): t.reference for d in dialogues for t in d}
    with sheet.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        turn = row["dialogue_id"].removeprefix("'"), int(row["turn_index"])
        row["rewrite"], row["checked"] = guarded(references[turn]), "x"
    with corrected.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    print(f"corrected {len(rows)} rows")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pool")
    parser.add_argument("test")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    pool, test, out = arguments.pool, arguments.test, arguments.output

    run(rewrite, "--input", pool, "--output", out / "pool")
    run(evaluate, "--input", out / "pool", "--review", out / "review.csv", "--overwrite")
    correct(out / "review.csv", pool, out / "corrected.csv")
    run(train, "--input", out / "corrected.csv", "--from", "default", "--output", out / "model")
    run(rewrite, "--input", test, "--output", out / "before")
    run(rewrite, "--input", test, "--output", out / "after", "--model", out / "model")
    runs = ("--input", out / "before", "--input", out / "after")
    run(evaluate, *runs, "--output", out / "comparison", "--overwrite")
