"""CANARD: each record is one question, with the titles and all that was said before it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from recipes.corpora.rows import Dialogue, Row, assistant, dialogue, is_one_in, user
from recipes.corpora.sources import Repository, Sources

CANARD = Repository("aagohary/canard")
RELEASE = "data/release/{}.json"


def from_dev(sources: Sources, held_out: bool) -> Iterator[Dialogue]:
    """Split by article. The titles open a dialogue."""
    for number, questions in enumerate(_dialogues(sources, "dev")):
        if _is_held_out(questions) == held_out:
            titles = assistant(" - ".join(questions[0]["History"][:2]))
            yield dialogue(f"canard-{number}", [titles, *_turns(questions)], domain="wikipedia")


def more(sources: Sources) -> Iterator[Dialogue]:
    """Without titles, so a dialogue opens with its first question's rewrite, unlabelled."""
    held = {_article(each) for each in _dialogues(sources, "dev") if _is_held_out(each)}
    for questions in _dialogues(sources, "train"):
        if _article(questions) not in held:
            first = questions[0]
            turns = [user(first["Rewrite"]), *list(_turns(questions))[1:]]
            yield dialogue(f"canard-train-{first['QuAC_dialog_id']}", turns, domain="wikipedia")


def _dialogues(sources: Sources, part: str) -> list[list[Any]]:
    dialogues = defaultdict(list)
    for record in sources.json(CANARD, RELEASE.format(part)):
        dialogues[record["QuAC_dialog_id"]].append(record)
    return [sorted(each, key=lambda record: record["Question_no"]) for each in dialogues.values()]


def _article(questions: list[Any]) -> str:
    return str(questions[0]["History"][0])


def _is_held_out(questions: list[Any]) -> bool:
    return is_one_in(8, _article(questions))


def _turns(questions: list[Any]) -> Iterator[Row]:
    for place, record in enumerate(questions):
        if place:
            yield assistant(record["History"][-1])
        yield user(record["Question"], record["Rewrite"])
