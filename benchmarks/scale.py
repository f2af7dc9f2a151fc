"""How the local runner's speed and memory change with the size of the log.

    python -m benchmarks.scale [--turns 100000 1000000] [--cpu-time]

Each size runs the real `rewrite` command in a new process, with a stand-in for the model. The rate
leaves out imports, the stand-in and the metrics; the peak memory leaves out nothing.
"""

import argparse
import json
import multiprocessing
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase
from typing import Any
from unittest import mock

from schemas import Edit, Rewrite, Turn

LEAST_TURNS_A_SECOND = 10_000
MOST_BYTES_A_TURN = 300

Clock = Callable[[], float]

_OPEN_DIALOGUES = 200
_TURN_FIELDS = [field.name for field in fields(Turn)]


@dataclass(frozen=True)
class Measured:
    turns: int
    seconds: float
    seconds_left_out: float
    peak_bytes: int

    @property
    def rate(self) -> float:
        return self.turns / (self.seconds - self.seconds_left_out)


class StandIn:
    """Fills the columns as the model would, and rewrites every other user turn."""

    def rewrite_dialogues(
        self, dialogues: list[list[Turn]], on_progress: Callable[[int], object], earlier: object
    ) -> list[list[Rewrite]]:
        on_progress(sum(map(len, dialogues)))
        return [[self._rewrite(turns, i) for i in range(len(turns))] for turns in dialogues]

    def _rewrite(self, dialogue: list[Turn], index: int) -> Rewrite:
        turn = dialogue[index]
        said = {name: getattr(turn, name) for name in _TURN_FIELDS}
        if turn.role != "user":
            return Rewrite(**said, rewrite=turn.text, status="skipped", reason="role")
        said["history"] = tuple(each.text for each in dialogue[max(index - 2, 0) : index])
        if index % 4 == 0:
            return Rewrite(**said, rewrite=turn.text, status="unchanged", reason="complete")
        edit = Edit(0, 0, dialogue[index - 1].text[:12], index - 1)
        text = edit.insert + turn.text
        return Rewrite(**said, rewrite=text, status="rewritten", edits=(edit,), confidence=0.9)


def rows(turns: int) -> Iterator[dict[str, Any]]:
    """Interleaved dialogues with no turn index, in seeded random words of Zipf's frequencies."""
    chance = random.Random(0)
    words = [
        "".join(chance.choices(ascii_lowercase, k=chance.randint(2, 9))) for _ in range(20_000)
    ]
    weights = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    start = datetime(2025, 1, 1, tzinfo=UTC)
    for number in range(turns):
        wave, place = divmod(number, 10 * _OPEN_DIALOGUES)
        index, slot = divmod(place, _OPEN_DIALOGUES)
        yield {
            "dialogue_id": f"chat-{wave}-{slot}",
            "role": "assistant" if index % 2 else "user",
            "text": " ".join(chance.choices(words, cum_weights=weights, k=chance.randint(4, 24))),
            "timestamp": (start + timedelta(seconds=number)).isoformat(),
            "channel": chance.choice(["web", "app", "phone"]),
        }


def measure(log: Path, turns: int, clock: Clock) -> Measured:
    from pipelines import rewrite, summary
    from pipelines.transforms import handler  # noqa: F401 (imported now, so as not to be timed)
    from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint

    left_out: list[float] = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            start = clock()
            result = function(*arguments, **keywords)
            left_out.append(clock() - start)
            return result

        return call

    output = log.with_name("out")
    with (
        mock.patch.object(PinnedCheckpoint, "load", lambda *_: StandIn()),
        mock.patch.object(summary, "part_statistics", timed(summary.part_statistics)),
        mock.patch.object(StandIn, "rewrite_dialogues", timed(StandIn.rewrite_dialogues)),
        redirect_stdout(sys.stderr),
    ):
        start = clock()
        status = rewrite.main(["--input", str(log), "--output", str(output), "--device", "cpu"])
        seconds = clock() - start
    if status or json.loads((output / "manifest.json").read_text())["turns"] != turns:
        raise RuntimeError("the run did not rewrite the whole log")
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return Measured(turns, seconds, sum(left_out), peak * (1 if sys.platform == "darwin" else 1024))


def measure_in_new_process(turns: int, clock: Clock) -> Measured:
    with tempfile.TemporaryDirectory() as scratch:
        log = Path(scratch, "log.jsonl")
        with log.open("w") as file:
            file.writelines(json.dumps(row) + "\n" for row in rows(turns))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            return process.submit(measure, log, turns, clock).result()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--turns", type=int, nargs=2, default=[100_000, 1_000_000], metavar="N")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    small, large = (measure_in_new_process(turns, clock) for turns in sorted(options.turns))
    print("| turns | seconds | of which stand-in and metrics | turns a second without | peak MB |")
    print("|---:|---:|---:|---:|---:|")
    for run in small, large:
        print(
            f"| {run.turns:,} | {run.seconds:.1f} | {run.seconds_left_out:.1f} "
            f"| {run.rate:,.0f} | {run.peak_bytes / 1e6:,.0f} |"
        )
    growth = (large.peak_bytes - small.peak_bytes) / max(large.turns - small.turns, 1)
    print(f"\nMemory grows by {growth:,.0f} bytes a turn (at most {MOST_BYTES_A_TURN}).")
    print(
        f"The larger run does {large.rate:,.0f} turns a second (at least {LEAST_TURNS_A_SECOND:,})."
    )
    return 0 if growth <= MOST_BYTES_A_TURN and large.rate >= LEAST_TURNS_A_SECOND else 1


if __name__ == "__main__":
    sys.exit(main())
