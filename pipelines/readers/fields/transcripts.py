"""Text in which each turn begins a line as `Speaker: words`, perhaps after a time."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from schemas.names import ROLE_NAMES, names, plain
from schemas.records import Role

_TIME = (
    r"[\[(]?(?:\d{1,4}[./-]\d\d?[./-]\d{1,4},?[ T])?\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?Z?"
    r"(?:\s?[AaPp]\.?\s?[Mm]\.?)?[\])]?(?: -)? +"
)
_LINE = re.compile(
    rf"^[ \t\u200e]*+(?P<time>{_TIME})?(?:(?:#+ |\*\*)?(?P<name>[^\s:：*][^\n:：*\[(]{{0,39}}?)"
    r"(?: ?[\[(][^\n\])]{1,40}[\])])?(?:\*\*)? ?[:：](?!//|\d\d)(?:\*\*)?)?",
    re.MULTILINE,
)
_NAME = re.compile(r"[^\W\d][\w.'’-]*(?: [\w.'’-]+){0,3}")
# A message may list these, as in "Model: X200".
_ALSO_HEADINGS = frozenset(
    names("model contact team lead support client guest admin staff developer tool function")
)


class Utterance(NamedTuple):
    speaker: str | None  # None for a title or a notice
    time: str | None
    start: int
    end: int


class Transcript(NamedTuple):
    utterances: list[Utterance]
    has_other_labels: bool  # a line within a turn begins as a turn does

    @property
    def speakers(self) -> list[str]:
        return [each.speaker for each in self.utterances if each.speaker]


def parse_transcript(text: str, mapped: Mapping[str, Role]) -> Transcript:
    """`mapped` has the user's roles by their plain names."""
    lines = [line for line in _LINE.finditer(text) if line["time"] or line["name"]]
    timed = [line for line in lines if line["time"] and line["name"]]
    labelled = [line for line in lines if not line["time"] and _NAME.fullmatch(line["name"])]
    if timed and (len(timed) >= len(labelled) or timed[0] is lines[0]):
        style = _style(timed[0]["time"])
        heads = [line for line in lines if line["time"] and _style(line["time"]) == style]
        has_others = False
    else:
        speakers = _speakers([line["name"] for line in labelled], mapped)
        heads = [line for line in labelled if line["name"] in speakers]
        has_others = any(
            line["name"] not in speakers and line.start() > heads[0].start() for line in labelled
        )
    starts = [head.start() for head in heads] + [len(text)]
    utterances = [_trimmed(text, None, None, 0, starts[0])] if text[: starts[0]].strip() else []
    for head, end in zip(heads, starts[1:], strict=True):
        time = head["time"] and head["time"].strip("[]() -")
        utterances.append(_trimmed(text, head["name"], time, head.end(), end))
    return Transcript(utterances, has_others)


def has_both_sides(speakers: list[str], mapped: Mapping[str, Role]) -> bool:
    return {"user", "assistant"} <= {role_named(name, mapped) for name in speakers}


def is_dialogue(transcript: Transcript, mapped: Mapping[str, Role]) -> bool:
    """Unlike a form, whose labels are no roles and each come once."""
    speakers = transcript.speakers
    is_timed = len(speakers) > 1 and any(each.time for each in transcript.utterances)
    return is_timed or has_both_sides(speakers, mapped) or 1 < len(set(speakers)) < len(speakers)


def role_named(name: str, mapped: Mapping[str, Role]) -> Role | None:
    return mapped.get(plain(name)) or ROLE_NAMES.get(plain(name))


def _speakers(labels: list[str], mapped: Mapping[str, Role]) -> set[str]:
    """Other labels, such as "Note", begin a line within a turn."""
    known = {label for label in labels if role_named(label, mapped)}
    found = {each for each in known if plain(each) in mapped or plain(each) not in _ALSO_HEADINGS}
    roles = {role_named(label, mapped) for label in found} | {"system", "tool"}
    found |= {label for label in known if role_named(label, mapped) not in roles}
    if has_both_sides(list(found), mapped):
        return found
    found |= {label for label, count in Counter(labels).items() if count > 1}
    # Someone who speaks only once is looked for after the first speaker, and then before.
    first = next((index for index, label in enumerate(labels) if label in found), 0)
    for label in labels[first:] + labels[:first][::-1]:
        if len(found) < 2:
            found.add(label)
    return found


def _style(time: str) -> str:
    return re.sub(r"[\w\s]", "", time)[:2]


def _trimmed(text: str, speaker: str | None, time: str | None, start: int, end: int) -> Utterance:
    start = end - len(text[start:end].lstrip())
    return Utterance(speaker, time, start, start + len(text[start:end].rstrip()))
