"""Labels from unlabelled English logs: take out a name that the history holds, and ask it back."""

import calendar
import re
from collections.abc import Iterator
from dataclasses import replace

from cgm_core.rewriting.history import History
from cgm_core.training.data.augmentation import NAME
from cgm_core.training.data.samples import Dialogue
from schemas import Turn

UTTERANCES_SEARCHED = 6
# What stands for " <preposition> <name>" once the name is gone.
_STAND_INS = {
    "in": " there",
    "at": " there",
    "of": "",
    "about": " about it",
    "for": " for it",
    "near": " near there",
}
_PHRASE = re.compile(rf" ({'|'.join(_STAND_INS)}) ({NAME.pattern})(?=[.?!]| (?!of )[a-z]|$)")
_DATES = {*calendar.month_name, *calendar.day_name}


def label_dialogue(dialogue: Dialogue) -> Dialogue:
    """The dialogue with those user turns made incomplete that can be, their text as reference."""
    return list(_labelled(dialogue, History(UTTERANCES_SEARCHED, "raw")))


def _labelled(dialogue: Dialogue, history: History) -> Iterator[Turn]:
    for turn in dialogue:
        said = " ".join(history.example(turn.text).history)
        history.add(turn)
        for match in _PHRASE.finditer(turn.text) if turn.role == "user" else ():
            preposition, name = match.groups()
            if name in NAME.findall(said) and name.split()[0] not in _DATES:
                text = (
                    turn.text[: match.start()] + _STAND_INS[preposition] + turn.text[match.end() :]
                )
                yield replace(turn, text=text, reference=turn.text)
                break
        else:
            yield turn
