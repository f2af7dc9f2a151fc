"""Checks of a file's columns, and advice that works where one is missing."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from os.path import commonprefix

from pipelines.readers.fields.message_reader import Fields
from pipelines.readers.fields.paths import follow, leaves
from pipelines.readers.records import Record
from pipelines.readers.settings import ReadSettings
from schemas.errors import InputError

FIELDS: Fields = (
    "dialogue_id",
    "turn_index",
    "timestamp",
    "reference",
    "utterance_type",
    "domain",
)
_SENTENCE = re.compile(r"[^\W\d]\S* +[^\W\d]\S* +\S|[^\W\d][?？。]")
_OF_QUESTION = re.compile("request|query|question|input|user|prompt", re.IGNORECASE)
_OF_ANSWER = re.compile("respon|answer|reply|output|bot|fulfil", re.IGNORECASE)
_OF_DIALOGUE = re.compile(
    "conv|dialog|session|thread|chat|ticket|(channel|room|case).?id", re.IGNORECASE
)


def keys_of(records: Iterable[Record]) -> list[str]:
    return list(dict.fromkeys(key for record in records for key in record))


def column_flag(field: str, name: str) -> str:
    return "--column " + shlex.quote(f"{field}={name}")


def check_chosen(records: list[Record], settings: ReadSettings) -> None:
    for field, name in settings.column.items():
        if name and not any(follow(record, name) for record in records):
            raise InputError(f"no column {name!r} for --column {field}={name}; {_listed(records)}")


def no_text(records: list[Record], more_flags: list[str]) -> InputError:
    """Offers the paths that hold sentences."""
    said: dict[str, list[str]] = {}
    for record in records[:50]:
        for path, value in leaves(record):
            if isinstance(value, str) and _SENTENCE.search(value[:200]):
                said.setdefault(path, []).append(value)
    paths = sorted(said, key=lambda path: -len(set(said[path])))
    answers = [path for path in paths if _OF_ANSWER.search(path)]
    others = [path for path in paths if path not in answers]
    questions = [path for path in others if _OF_QUESTION.search(path)] or others or paths
    # A sentence in place of a header shows that the file is no table.
    if not questions or _SENTENCE.search(next(iter(records[0]), "")):
        return InputError(f"no text column; name it with --column text=NAME; {_listed(records)}")
    # A response may echo its question.
    answers = [path for path in answers if not set(said[path]) & set(said[questions[0]])]
    flags = _text_flags(records, questions[0]) + [column_flag("answer", a) for a in answers[:1]]
    flags += [] if "messages=" in flags[0] else more_flags
    return InputError(f"no text column; try {' '.join(flags)}; {_listed(records)}")


def _text_flags(records: list[Record], path: str) -> list[str]:
    """A path through a list of messages would join their texts, so the list is named apart."""
    for record in records[:50]:
        places = [place for place, _ in follow(record, path)]
        if len(places) > 1:
            fork = max(len(commonprefix(pair)) for pair in pairwise(places))
            outer, inner = (
                ".".join(step for step in steps if isinstance(step, str))
                for steps in (places[0][:fork], places[0][fork:])
            )
            return [column_flag("messages", outer)] + [column_flag("text", inner)] * bool(inner)
    return [column_flag("text", path)]


def dialogue_id_flags(records: list[Record]) -> list[str]:
    """For the likeliest path, if there is one."""
    found = Counter(
        path
        for record in records[:50]
        for path, value in leaves(record)
        if _OF_DIALOGUE.search(path) and isinstance(value, str | int) and " " not in str(value)
    )
    ranked = sorted(found, key=lambda path: (not path.lower().endswith("id"), -found[path]))
    return [column_flag("dialogue_id", path) for path in ranked[:1]]


def no_dialogue_id(records: list[Record]) -> InputError:
    flag = next(iter(dialogue_id_flags(records)), "--column dialogue_id=NAME")
    return InputError(
        f"no dialogue id column; name it with {flag}, or pass --dialogue-per-file; "
        + _listed(records)
    )


def _listed(records: list[Record]) -> str:
    return "the columns are " + ", ".join(repr(key[:40]) for key in keys_of(records)[:20])
