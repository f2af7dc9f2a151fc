"""`--redact`, in two steps: ids and rejections as they are read, and text once dialogues are whole.

Text must wait, because a bare "hunter2" is a password only after the question that asks for one.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from cgm_core.privacy.redaction import Found, find_personal, redact, values_in
from pipelines.readers.split import Warnings
from schemas import Rejected, Turn

WITHHELD = "[REDACTED]"
_TEXTS = ("text", "reference", "extra", "domain", "utterance_type", "source_place")
_IDS = ("dialogue_id", "message_id", "parent_id", "request_id")


def redacted_items(
    items: Iterable[Turn | Rejected], warnings: Warnings
) -> Iterator[Turn | Rejected]:
    """The first step. `warnings` gather while `items` are read, and may quote a value."""
    for item in items:
        yield withheld(item) if isinstance(item, Rejected) else _with_pseudonyms(item)
    redacted = {redact(warning): place for warning, place in warnings.items()}
    warnings.clear()
    warnings.update(redacted)


def _with_pseudonyms(turn: Turn) -> Turn:
    """An id that holds personal data becomes a hash, since a placeholder would merge dialogues."""
    ids = {name: getattr(turn, name) for name in _IDS if hasattr(turn, name)}
    changed: dict[str, Any] = {
        name: made for name, id in ids.items() if id and (made := _pseudonym(id)) != id
    }
    # A record's keys may be personal too, and its place serves only to export the record itself.
    return replace(turn, source_place=None, **changed)


def withheld(record: Rejected) -> Rejected:
    """What could not be read cannot be searched either. Its file and line still lead to it."""
    return replace(record, reason=redact(record.reason), raw=WITHHELD)


def redacted_turns(turns: Sequence[Turn], dialogues: Iterable[Sequence[Turn]]) -> list[Turn]:
    """`turns` as they were read, without anything that is found in the `dialogues` they make."""
    records: defaultdict[object, list[Turn]] = defaultdict(list)
    for turn in turns:
        records[_place(turn)].append(turn)
    known: defaultdict[object, dict[str, str]] = defaultdict(dict)
    # A request that a later one replaced is in no dialogue, but it is stored in `links/`.
    for said in (*dialogues, *(record for record in records.values() if len(record) > 1)):
        if found := _values_in(said):
            for place in set(map(_place, said)):
                known[place] |= found
    return [_redacted(turn, known.get(_place(turn), {})) for turn in turns]


def _values_in(dialogue: Sequence[Turn]) -> dict[str, str]:
    found: dict[str, str] = {}
    question, speaker, run = "", "", ""
    for turn in dialogue:
        is_spoken = turn.role in ("user", "assistant") and turn.text
        if is_spoken and turn.role != speaker:
            question, speaker, run = run, turn.role, ""
        found |= values_in(turn.text, question if is_spoken else "")
        found |= values_in([turn.reference, turn.extra])
        if is_spoken:
            # In a log without roles, the question is simply the turn before.
            found |= values_in(turn.text, run.rpartition("\n")[2]) if not question else {}
            run = f"{run[-2000:]}\n{turn.text}"
    return found


def _redacted(turn: Turn, known: Found) -> Turn:
    texts = {name: text for name in _TEXTS if (text := getattr(turn, name))}
    changed = {name: made for name, text in texts.items() if (made := redact(text, known)) != text}
    return replace(turn, **changed) if changed else turn


def _place(turn: Turn) -> object:
    return turn.source_file, turn.source_line


@lru_cache(maxsize=4096)
def _pseudonym(id: str) -> str:
    if not find_personal(id):
        return id
    # Linking tells some ids by a leading space.
    indent = id[: len(id) - len(id.lstrip())]
    return f"{indent}redacted_{hashlib.sha256(id.encode()).hexdigest()[:20]}"
