"""Rewrites made without a model, for the tests of metrics and reports."""

import random
from dataclasses import replace

from cgm_core.text.edits import find_edits, utterance_type
from schemas import Rewrite


def turn(text, rewrite=None, *, dialogue_id="d", turn_index=0, source=None, **fields):
    """Rewritten if `rewrite` is given, else unchanged. `source` is where every edit came from."""
    edits = tuple(replace(e, source_turn=source) for e in find_edits(text, rewrite or text))
    outcome = {
        "rewrite": rewrite or text,
        "status": "rewritten" if rewrite else "unchanged",
        "reason": None if rewrite else "complete",
        "edits": edits,
        "predicted_type": utterance_type(text, edits),
    }
    return Rewrite(dialogue_id=dialogue_id, turn_index=turn_index, text=text, **outcome | fields)


def reply(text, **fields):
    skipped = {"status": "skipped", "reason": "role", "predicted_type": None}
    return turn(text, role="assistant", **skipped | fields)


def withheld(text, candidate, reason="low_confidence", **fields):
    return turn(text, status="abstained", reason=reason, candidate=candidate, **fields)


def dialogue(dialogue_id, *turns, **fields):
    return [
        replace(said, dialogue_id=dialogue_id, turn_index=index, **fields)
        for index, said in enumerate(turns)
    ]


def varied_dialogues(count, domains=3):
    """Dialogues with every status, and with rewrites both right and wrong."""
    chance = random.Random(0)
    dialogues = []
    for number in range(count):
        place = f"{chance.choice(['Golden', 'Little', 'Royal'])} {chance.choice(['Wok', 'Spice'])}"
        text, reference = chance.choice(
            [
                ("Where is it?", f"Where is {place}?"),
                ("What is the postcode?", f"What is the postcode of {place}?"),
                ("Thanks a lot for that.", "Thanks a lot for that."),
            ]
        )
        labels = {"reference": reference, "confidence": chance.random(), "same_domain": True}
        last = chance.choice(
            [
                turn(text, reference if reference != text else None, source=1, **labels),
                turn(text, f"{text[:-1]} in town{text[-1]}", **labels),
                withheld(text, reference, **labels),
                turn(text, status="failed", reason=f"Error: {number}", predicted_type=None),
            ]
        )
        opening = turn("Find me a restaurant.", reason="no_history"), reply(f"Try {place}.")
        dialogues.append(dialogue(f"d{number}", *opening, last, domain=f"area {number % domains}"))
    return dialogues


def flat(dialogues):
    return [said for turns in dialogues for said in turns]
