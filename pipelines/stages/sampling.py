"""`--sample`: the same dialogues on every machine, whatever their order in the logs."""

import hashlib


def is_sampled(dialogue_id: str, share: float | None) -> bool:
    """A larger share holds every dialogue of a smaller one."""
    if share is None:
        return True
    digest = hashlib.blake2b(dialogue_id.encode(), digest_size=6).digest()
    return int.from_bytes(digest) < share * 2**48
