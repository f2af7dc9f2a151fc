"""The published part of the CGM paper's Korean data, on IT and on finance."""

from collections.abc import Iterator
from itertools import cycle

from recipes.corpora.camrest import CGM, TAGS, by_dialogue
from recipes.corpora.rows import Dialogue, assistant, dialogue, is_one_in, user
from recipes.corpora.sources import Sources

FILES = {"it": "data/generation_E/test.jsonl", "finance": "data/generation_f/test.jsonl"}
SWITCHES = "data/generation_E-f_change/test.jsonl"

_TURNS_BEFORE_A_SWITCH = 4


def split(sources: Sources, held_out: bool) -> Iterator[Dialogue]:
    for domain in FILES:
        yield from _dialogues(sources, domain, held_out)


def switching(sources: Sources) -> Iterator[Dialogue]:
    """The start of one test dialogue, and then a whole one of the other domain, in turns."""
    pairs = zip(cycle(_dialogues(sources, "it", True)), _dialogues(sources, "finance", True))
    for number, (it, finance) in enumerate(pairs):
        first, second = (finance, it) if number % 2 else (it, finance)
        yield dialogue(f"switch-{number}", first[:_TURNS_BEFORE_A_SWITCH] + second)


def _dialogues(sources: Sources, domain: str, held_out: bool) -> Iterator[Dialogue]:
    for name, records in by_dialogue(sources.json_lines(CGM, FILES[domain])):
        if is_one_in(4, name) == held_out:
            turns = []
            for record in records:
                kind = TAGS[record["tag"]]
                asked = user(record["question"], record["target"], utterance_type=kind)
                turns += [asked, assistant(record["answer"])]
            yield dialogue(f"{domain}-{name}", turns, domain=domain)
