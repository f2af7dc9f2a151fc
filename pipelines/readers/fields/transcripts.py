"""Text in which each turn begins a line as `Speaker: words`, perhaps after a time."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from schemas.names import ROLE_NAMES, names, plain
from schemas.records import Role

_TIME = (
    r"[\[(]?(?:\d{1,4}[./-]\d\d?[./-]\d{1,4},?[ T])?\d\d?:\d\d(?::\d\d)?(?:[.,]\d+)?"
    r"(?:Z|[+-]\d\d:?\d\d| UTC)?(?:\s?[AaPp]\.?\s?[Mm]\.?)?[\])]?(?: -)? +"
)
_LINE = re.compile(
    rf"^[ \t\u200e]*+(?P<time>{_TIME})?(?:(?:#+ |\*\*|- |\[(?=[^\n\]]{{1,40}}\]:))?"
    r"(?P<name>[^\s:：*][^\n:：*\[\](]{0,39}?)\]?"
    r"(?: ?[\[(][^\n\])]{1,40}[\])])?(?:\*\*)? ?[:：](?!//|\d\d)(?:\*\*)?)?",
    re.MULTILINE,
)
_NAME = re.compile(r"#?[^\W\d][\w.'’#-]*(?: [\w.'’#-]+){0,3}")
# Some exports join the turns with spaces or bars, or spell the line ends out.
_IN_LINE = re.compile(r"(?:^|(?:\\r|\\n|###|<br ?/?>| \||\s){1,6})(?P<name>[A-Z][A-Za-z]{1,19}): ")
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
        if len(heads) == 1 and not text[: heads[0].start()].strip():
            heads = _in_one_line(text, mapped) or heads
    starts = [head.start() for head in heads] + [len(text)]
    utterances = [_trimmed(text, None, None, 0, starts[0])] if text[: starts[0]].strip() else []
    for head, end in zip(heads, starts[1:], strict=True):
        time = (head.groupdict().get("time") or "").strip("[]() -") or None
        utterances.append(_trimmed(text, head["name"], time, head.end(), end))
    return Transcript(utterances, has_others)


def as_one_utterance(text: str) -> Utterance | None:
    """An item of a list that is `Speaker: words`."""
    head = _LINE.match(text)
    if head and head["name"] and _NAME.fullmatch(head["name"]):
        return _trimmed(text, head["name"], None, head.end(), len(text))
    return None


def has_both_sides(speakers: list[str], mapped: Mapping[str, Role]) -> bool:
    return {"user", "assistant"} <= {role_named(name, mapped) for name in speakers}


def is_dialogue(transcript: Transcript, mapped: Mapping[str, Role]) -> bool:
    """Unlike a form, whose labels are no roles and each come once."""
    speakers = transcript.speakers
    is_timed = len(speakers) > 1 and any(each.time for each in transcript.utterances)
    return is_timed or has_both_sides(speakers, mapped) or 1 < len(set(speakers)) < len(speakers)


def role_named(name: str, mapped: Mapping[str, Role]) -> Role | None:
    return mapped.get(plain(name)) or ROLE_NAMES.get(plain(name))


def _in_one_line(text: str, mapped: Mapping[str, Role]) -> list[re.Match[str]]:
    """Within a line, only a role's own name with a capital begins a turn."""
    heads = [head for head in _IN_LINE.finditer(text) if _is_speaker(head["name"], mapped)]
    is_dialogue = has_both_sides([head["name"] for head in heads], mapped)
    return heads if is_dialogue and not text[: heads[0].start()].strip() else []


def _is_speaker(label: str, mapped: Mapping[str, Role]) -> bool:
    """By its name alone, which may be numbered, as in "Agent 2"."""
    name = plain(label).rstrip("0123456789")
    return plain(label) in mapped or (name in ROLE_NAMES and name not in _ALSO_HEADINGS)


def _speakers(labels: list[str], mapped: Mapping[str, Role]) -> set[str]:
    """Other labels, such as "Note", begin a line within a turn."""
    known = {label for label in labels if role_named(label, mapped)}
    found = {label for label in labels if _is_speaker(label, mapped)}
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
