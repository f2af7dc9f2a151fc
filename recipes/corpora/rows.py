"""Turns as the rows of a set."""

import hashlib
import json
import zlib
from collections.abc import Iterable

Row = dict[str, str | int]
Dialogue = list[Row]


def user(text: str, reference: str | None = None, **labels: str) -> Row:
    said: Row = {"role": "user", "text": tidy(text), **labels}
    return said | {"reference": tidy(reference)} if reference and reference.strip() else said


def assistant(text: str, **labels: str) -> Row:
    return {"role": "assistant", "text": tidy(text), **labels}


def tidy(text: str) -> str:
    return " ".join(text.split())


def dialogue(name: str, turns: Iterable[Row], **labels: str) -> Dialogue:
    """Numbered, without the empty turns."""
    said = (turn for turn in turns if turn["text"])
    return [{**labels, **t, "dialogue_id": name, "turn_index": i} for i, t in enumerate(said)]


def is_one_in(n: int, key: str) -> bool:
    """A choice that does not depend on order, or on what else there is to choose from."""
    return zlib.crc32(key.encode()) % n == 0


def fingerprint(rows: Iterable[Row]) -> str:
    """Of the content, whatever the order of the rows and of their fields."""
    lines = sorted(json.dumps(row, sort_keys=True) for row in rows)
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:12]
