"""The whole Beam job on a log: its time, start-up aside, and its peak memory.

python -m benchmarks.job LOG [the flags of cgm rewrite]
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from pipelines import rewrite
from schemas import Turn


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def cost_of(dialogues: Sequence[Sequence[Turn]], *flags: str) -> Cost:
    """In a process of its own, whose memory is then the job's alone."""
    rows = (
        {"dialogue_id": index, "role": turn.role, "text": turn.text}
        for index, dialogue in enumerate(dialogues)
        for turn in dialogue
    )
    with tempfile.TemporaryDirectory() as temporary:
        log = Path(temporary, "log.jsonl")
        log.write_text("".join(json.dumps(row) + "\n" for row in rows))
        command = [sys.executable, "-m", "benchmarks.job", str(log), *flags]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    return Cost(**json.loads(output.splitlines()[-1]))


def _run(folder: Path, *flags: str) -> None:
    if rewrite.main(["--output", str(folder), *flags]):
        raise RuntimeError("the job failed")


def _peak_bytes() -> int:
    """Not `getrusage`, whose figure a process inherits from its parent."""
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024


def main(log: str, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        # The process keeps its model, so the bundled example takes all of the start-up.
        _run(Path(temporary, "example"), *flags)
        start = time.perf_counter()
        _run(Path(temporary, "out"), "--input", log, *flags)
        seconds = time.perf_counter() - start
    print(json.dumps(Cost(seconds, _peak_bytes())._asdict()))


if __name__ == "__main__":
    main(*sys.argv[1:])
