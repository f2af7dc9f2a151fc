"""Labels from unlabelled English logs: take out a name that the history holds, and ask it back."""

import re
from collections.abc import Iterator
from dataclasses import replace

from cgm_core.rewriting.history import History
from cgm_core.text.english import DATE_NAMES, NAME, STAND_INS
from cgm_core.training.data.samples import Dialogue
from schemas import Turn

UTTERANCES_SEARCHED = 6
_PHRASE = re.compile(rf" ({'|'.join(STAND_INS)}) ({NAME.pattern})(?=[.?!]| (?!of )[a-z]|$)")


def label_dialogue(dialogue: Dialogue) -> Dialogue:
    """The dialogue with those user turns made incomplete that can be, their text as reference."""
    return list(_labelled(dialogue, History(UTTERANCES_SEARCHED, "raw")))


def _labelled(dialogue: Dialogue, history: History) -> Iterator[Turn]:
    for turn in dialogue:
        said = " ".join(history.example(turn.text).history)
        history.add(turn)
        for match in _PHRASE.finditer(turn.text) if turn.role == "user" else ():
            preposition, name = match.groups()
            if name in NAME.findall(said) and name.split()[0] not in DATE_NAMES:
                text = (
                    turn.text[: match.start()] + STAND_INS[preposition] + turn.text[match.end() :]
                )
                yield replace(turn, text=text, reference=turn.text)
                break
        else:
            yield turn
