"""Bounds on one record and one dialogue, well above real use."""

MAX_RECORD_BYTES = 16 * 2**20
MAX_NESTING = 64
MAX_DIALOGUE_TURNS = 100_000
MAX_TREE_TURNS = 1_000_000
MAX_HEADER_CHARACTERS = 2**16

TOO_LARGE = f"the record is over the limit of {MAX_RECORD_BYTES // 2**20} MiB"
TOO_DEEP = f"the record is nested deeper than the limit of {MAX_NESTING} levels"
TOO_MANY_TURNS = f"the dialogue is over the limit of {MAX_DIALOGUE_TURNS:,} turns"
TOO_MANY_BRANCHES = f"the tree's paths are over the limit of {MAX_TREE_TURNS:,} turns in all"
TOO_LONG_HEADER = f"the header is over the limit of {MAX_HEADER_CHARACTERS // 2**10} KiB"


def is_too_large(*texts: str) -> bool:
    # A character takes one to four bytes, so only texts near the limit are encoded.
    if (length := sum(map(len, texts))) <= MAX_RECORD_BYTES // 4 or length > MAX_RECORD_BYTES:
        return length > MAX_RECORD_BYTES
    return len("".join(texts).encode(errors="replace")) > MAX_RECORD_BYTES


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True
