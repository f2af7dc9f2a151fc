"""The part: whole dialogues, and the unit of work, resumption and retry."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from schemas import Rewrite, Turn

# On a CPU, a few minutes of the shipped model's work: with fewer dialogues, passes go half empty.
CPU_PART_TURNS = 2_000
GPU_PART_TURNS = 20_000

PART_NAME = re.compile(r"part-\d+-\d+\.parquet")
FIRST_PART = "part-00000-00000.parquet"


class Part(NamedTuple):
    """Dialogues that advance together through the model."""

    label: Any  # comes out again, beside the rewrites
    dialogues: list[list[Turn]]
    earlier: Mapping[str, Sequence[Rewrite]] | None = None  # by id, the rows that they go on from
    ledger: Any = None  # makes the `PartLedger`, where a run has an LLM


def part_name(group: int, number: int) -> str:
    return f"part-{group:05d}-{number:05d}.parquet"


def by_dialogue(rewrites: Iterable[Rewrite]) -> list[list[Rewrite]]:
    dialogues = defaultdict(list)
    for turn in rewrites:
        dialogues[turn.dialogue_id].append(turn)
    return [sorted(turns, key=lambda turn: turn.turn_index) for turns in dialogues.values()]
