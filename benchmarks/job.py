"""The whole Beam job against a bare `Rewriter` on the same turns, and the job's peak memory.

python -m benchmarks.job "$CGM_DATA/logs/sgd.jsonl.gz" [--turns 2000]
"""

import argparse
import json
import resource
import tempfile
from pathlib import Path

from benchmarks.speed import choose_dialogues, timed
from cgm_core import Rewriter
from pipelines import rewrite


def run_job(folder: Path, *flags: str) -> None:
    if rewrite.main(["--output", str(folder), *flags]):
        raise RuntimeError("the job failed")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--turns", type=int, default=2000, help="of every role")
    arguments = parser.parse_args()
    dialogues = choose_dialogues(arguments.log, arguments.turns * 9 // 20)
    turns = [turn for dialogue in dialogues for turn in dialogue]

    with tempfile.TemporaryDirectory() as temporary:
        log = Path(temporary, "log.jsonl")
        rows = ({"dialogue_id": t.dialogue_id, "role": t.role, "text": t.text} for t in turns)
        log.write_text("".join(json.dumps(row) + "\n" for row in rows))
        # The process keeps its model, so the bundled example takes all of the start-up.
        run_job(Path(temporary, "example"))
        job, _ = timed(lambda: run_job(Path(temporary, "out"), "--input", str(log)))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024

    rewriter = Rewriter.load()
    rewriter.rewrite_dialogues(dialogues[:2])
    bare, _ = timed(lambda: rewriter.rewrite_dialogues(dialogues))
    print(
        f"{len(turns)} turns: job {len(turns) / job:.1f}/s, Rewriter {len(turns) / bare:.1f}/s, "
        f"ratio {100 * bare / job:.0f}%; the job's peak memory {peak / 1e9:.2f} GB"
    )


if __name__ == "__main__":
    main()
