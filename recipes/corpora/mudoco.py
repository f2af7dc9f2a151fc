"""MuDoCo's dev turns with CREAD's rewrites, from that project's file of decoded examples."""

import re
from collections.abc import Iterator

from recipes.corpora.rows import Dialogue, assistant, dialogue, is_one_in, user
from recipes.corpora.sources import Repository, Sources

CREAD = Repository("apple/ml-cread", "cc6004e74eaba2f10a52deae3077e19ec8ac185e")
DECODED = "decode/trained-cread"

_SPEAKER_OR_TOKENISERS_SPACE = re.compile(r"^<[A-Z]{3}> | (?=[.,?!]|n't\b|'(?:s|m|d|re|ve|ll)\b)")


def dev(sources: Sources) -> Iterator[Dialogue]:
    """A third of the turns that have a history, each as a dialogue of its own."""
    for example in sources.json(CREAD, DECODED)["decode-dev"]:
        name = example["example_id"]
        if example["CTX"] and is_one_in(3, name):
            turns = [
                (user if said.startswith("<USR>") else assistant)(_plain(said))
                for said in example["CTX"]
            ]
            turns.append(user(_plain(example["USR"]), _plain(example["QR_REF"])))
            yield dialogue(name, turns, domain=name.partition("-")[0])


def _plain(text: str) -> str:
    return _SPEAKER_OR_TOKENISERS_SPACE.sub("", text)
