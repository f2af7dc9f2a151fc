"""CamRest676 as Quan et al. annotated it, and the CGM paper's choice of its dev and test turns."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from random import Random
from typing import Any

from recipes.corpora.rows import Dialogue, Row, assistant, dialogue, user
from recipes.corpora.sources import Repository, Sources

GECOR = Repository("terryqj0107/GECOR", "f20fe379028d76c40d43b5038aa78a311876fe28")
ANNOTATED = "CamRest676_for_coreference_and_ellipsis_resolution/CamRest676_annotated.json"
CGM = Repository("cwnu-airlab/CGM", "f66d2f79fa6b77a514c27ff75c6d286535d4d4d9")
TAGGED = "data/camRest676_annotated/tagged/{}_tagged.jsonl"
TAGS = {"c": "anaphora", "e": "ellipsis", "n": "others"}

_FIRST_OF_TASK = 540
_FORMS = {"ellipsis": "transcript_with_ellipsis", "anaphora": "transcript_with_coreference"}


def train(sources: Sources) -> Iterator[Dialogue]:
    """A turn that has both incomplete forms takes one at random."""
    held = {turns[0]["dialogue_id"] for part in ("valid", "test") for turns in paper(sources, part)}
    choose = Random(0).choice
    for record in sources.json(GECOR, ANNOTATED):
        number = record["dialogue_id"]
        if number < _FIRST_OF_TASK and f"camrest-{number}" not in held:
            asked = [choose(_forms(exchange["usr"])) for exchange in record["dial"]]
            yield _dialogue(number, asked, record["dial"])


def task(sources: Sources) -> Iterator[Dialogue]:
    """The literature takes the ellipsis where there is one."""
    for record in sources.json(GECOR, ANNOTATED):
        if record["dialogue_id"] >= _FIRST_OF_TASK:
            asked = [_forms(exchange["usr"])[0] for exchange in record["dial"]]
            yield _dialogue(record["dialogue_id"], asked, record["dial"])


def paper(sources: Sources, part: str) -> Iterator[Dialogue]:
    for name, records in by_dialogue(sources.json_lines(CGM, TAGGED.format(part))):
        asked = [
            user(r["source"].rpartition("$")[2], r["target"], utterance_type=TAGS[r["tag"]])
            for r in records
        ]
        yield _dialogue(int(name.removeprefix("dial-")), asked, records)


def by_dialogue(records: Iterable[Any]) -> Iterator[tuple[str, list[Any]]]:
    """The CGM code's examples, whose ids end in the number of the exchange."""
    grouped = groupby(records, lambda record: record["dial_id"][0].rpartition("-")[0])
    return ((name, list(exchanges)) for name, exchanges in grouped)


def _forms(said: dict[str, str]) -> list[Row]:
    whole = said["transcript_complete"]
    forms = [user(said[key], whole, utterance_type=kind) for kind, key in _FORMS.items()]
    return [form for form in forms if form["text"]] or [user(whole, whole, utterance_type="others")]


def _dialogue(number: int, asked: list[Row], exchanges: list[Any]) -> Dialogue:
    answers = (assistant(exchange["sys"]["sent"]) for exchange in exchanges)
    turns = (turn for pair in zip(asked, answers, strict=True) for turn in pair)
    return dialogue(f"camrest-{number}", turns, domain="restaurants")
