"""The rewrites that lack a verdict, shown without their references or who made them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from pipelines import files
from pipelines.evaluation.verdicts import rewrite_id
from pipelines.report.terminal import printable
from pipelines.run.parts import by_dialogue
from schemas import Rewrite
from schemas.errors import InputError

_TITLE = "Rewrites that lack a verdict"
_INSTRUCTIONS = f"""{_TITLE}

For each, add a line "ID VERDICT" to the file of verdicts. This sheet is replaced on every run.
Judge the edit, and not the user's own spelling. Give the first verdict that applies:

  wrong    it names the wrong thing, or says or asks what the user did not
  garbled  it breaks the sentence
  partial  it is true and reads well, but the turn still does not say what it is about
  good     it is true, reads as the user might have typed it, and stands alone
"""
_TURNS_BEFORE = 6
_LONGEST_HISTORY = 1000

# The wordings by their ids, for each turn index of one dialogue.
_Waiting = Mapping[int, Mapping[str, str]]


def check_replaceable(path: str) -> None:
    if files.exists(path) and not files.read_bytes(path).startswith(_TITLE.encode()):
        raise InputError(f"{path} is not a sheet of unjudged rewrites: give another --unjudged")


def write_sheet(unjudged: Iterable[Rewrite], parts: Iterable[Sequence[Rewrite]], path: str) -> int:
    """`parts` has their dialogues. Says how many different rewrites the sheet has."""
    waiting: defaultdict[str, defaultdict[int, dict[str, str]]]
    waiting = defaultdict(lambda: defaultdict(dict))
    for turn in unjudged:
        waiting[turn.dialogue_id][turn.turn_index][rewrite_id(turn)] = turn.rewrite
    dialogues = {
        turns[0].dialogue_id: "\n".join(_lines(turns, waiting[turns[0].dialogue_id]))
        for part in (parts if waiting else ())
        for turns in by_dialogue(part)
        if turns[0].dialogue_id in waiting
    }
    if dialogues:
        blocks = [_INSTRUCTIONS, *(f"{dialogues[name]}\n" for name in sorted(dialogues))]
        files.write_bytes(path, f"\n{'-' * 40}\n".join(blocks).encode())
    elif files.exists(path):
        files.delete([path])
    return sum(len(wordings) for turns in waiting.values() for wordings in turns.values())


def _lines(turns: Sequence[Rewrite], waiting: _Waiting) -> Iterator[str]:
    """The opening turn, and those just before each rewrite. The ids' order hides the systems'."""
    spoken = [
        turn
        for turn in turns
        if turn.turn_index in waiting or (turn.role in ("user", "assistant") and turn.text.strip())
    ]
    due = [at for at, turn in enumerate(spoken) if turn.turn_index in waiting]
    shown = {0, *(at for end in due for at in range(max(end - _TURNS_BEFORE, 0), end + 1))}
    for at in sorted(shown):
        turn, wordings = spoken[at], waiting.get(spoken[at].turn_index, {})
        if at and at - 1 not in shown:
            yield "[…]"
        yield f"{turn.role}: {_one_line(turn.text if wordings else _shortened(turn.text))}"
        for name in sorted(wordings):
            yield f"    {name} => {_one_line(wordings[name])}"


def _one_line(text: str) -> str:
    """So that a message cannot pass for one of the sheet's own lines."""
    return printable(" ".join(text.split()))


def _shortened(text: str) -> str:
    half = _LONGEST_HISTORY // 2
    return text if len(text) <= _LONGEST_HISTORY else f"{text[:half]} […] {text[-half:]}"
