"""A bounded sample of dialogues, which does not depend on how they are split into parts."""

import hashlib
from collections.abc import Iterable
from itertools import chain

from pipelines.clustering.questions import Question

# One endless dialogue must not fill the sample.
MOST_TURNS_OF_A_DIALOGUE = 200

Sample = list[list[Question]]


def merge_samples(samples: Iterable[Sample], turns: int) -> Sample:
    """The dialogues with the lowest hashes, up to the one that reaches `turns`."""
    kept: Sample = []
    for dialogue in sorted(filter(None, chain.from_iterable(samples)), key=_rank):
        if turns <= 0:
            break
        kept.append(dialogue[:MOST_TURNS_OF_A_DIALOGUE])
        turns -= len(kept[-1])
    return kept


def _rank(dialogue: list[Question]) -> bytes:
    first = dialogue[0]
    key = f"{first.dialogue_id} {first.turn_index} {first.day} {first.text}"
    return hashlib.blake2b(key.encode(), digest_size=8).digest()
