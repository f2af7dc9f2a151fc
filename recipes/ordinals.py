"""Make dialogues by rule, in which a turn picks an item of a list or table by its place.

The lists are those that assistants really gave in the training chats.

    python recipes/ordinals.py "$CGM_DATA" build/ordinals.jsonl
"""

import argparse
import json
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from random import Random

from cgm_core.text.english import ORDINALS
from pipelines.readers import ReadSettings, read_dialogues

DIALOGUES_FROM_A_LIST = 2
ITEM = re.compile(r"^(?:\d+[.)]|[-*]) \**([A-Za-z][\w' -]{2,40}?)\**(?::| - |$)\**(.*)", re.M)
POINTERS = [
    *["the {nth} one"] * 4,
    *("the {nth}", "the {nth} option", "the {nth} point", "the {nth} idea", "{nth} one"),
    *("number {n}", "number {n}", "option {n}", "point {n}", "#{n}", "no. {n}", "item {n}"),
]
REQUESTS = [
    *("tell me more about {}", "Can you explain {}?", "expand on {}", "I like {}", "{} please"),
    *("What does {} include?", "how much is {}", "why {}?", "Give me an example of {}", "{}"),
    *("ok lets go with {}", "is {} any good for a beginner?", "I don't understand {}, simplify"),
    *("When is {} available?", "write a paragraph on {}", "how long does {} take", "Drop {}."),
    *("I tried {} and it didnt help", "Who is {} for?", "What are the downsides of {}?"),
    *("Where do I find {}?", "does {} work offline", "Thanks! Could you go deeper into {} for me"),
]

Items = list[tuple[str, str]]  # a name, and what is said of it


def lists_in(patterns: list[str]) -> Iterator[tuple[str, str, Items]]:
    """A request, the line that opens its answer, and the answer's items."""
    for dialogue in read_dialogues(patterns, ReadSettings())[0]:
        for request, answer in pairwise(dialogue):
            items = dict(ITEM.findall(answer.text))
            if answer.role == "assistant" and len(items) >= 3 and len(request.text) < 300:
                opening = answer.text[: ITEM.search(answer.text).start()].strip().split("\n")[0]
                yield request.text, opening, list(items.items())[: len(ORDINALS)]


def laid_out(items: Items, random: Random) -> str:
    layout = random.choice(["{n}. {0}", "{n}. **{0}**:{1}", "{n}) {0}", "- {0}", "| {0} |{1} |"])
    heading = ["| Name | Notes |", "|---|---|"] if layout.startswith("|") else []
    return "\n".join(heading + [layout.format(*item, n=n) for n, item in enumerate(items, 1)])


def follow_up(items: Items, random: Random) -> tuple[str, str]:
    place = random.randrange(len(items))
    is_last = place == len(items) - 1 and random.random() < 0.7
    pointer = "the last one" if is_last else random.choice(POINTERS)
    request = random.choice(REQUESTS)
    text = request.format(pointer.format(nth=ORDINALS[place], n=place + 1))
    return text, request.format(items[place][0])


def turns_of(patterns: list[str]) -> Iterator[dict[str, object]]:
    random = Random(0)
    for number, (request, opening, items) in enumerate(
        list(lists_in(patterns)) * DIALOGUES_FROM_A_LIST
    ):
        shown = random.sample(items, random.randint(2, len(items)))
        text, reference = follow_up(shown, random)
        said = [
            {"role": "user", "text": request},
            {"role": "assistant", "text": f"{opening}\n{laid_out(shown, random)}".strip()},
            {"role": "user", "text": text, "reference": reference, "labelled_by": "rule"},
        ]
        for index, turn in enumerate(said):
            yield {"dialogue_id": f"ordinal-{number}", "turn_index": index, **turn}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    own = Path(__file__).parents[1] / "data" / "assistant"
    turns = turns_of([f"{arguments.data}/chats/*.train.jsonl", f"{own}/*.jsonl"])
    arguments.output.parent.mkdir(parents=True, exist_ok=True)
    arguments.output.write_text("".join(json.dumps(turn) + "\n" for turn in turns))
