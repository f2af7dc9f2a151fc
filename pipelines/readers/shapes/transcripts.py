"""One record a dialogue, which is written out in one cell as `Speaker: words`."""

import shlex
from collections.abc import Mapping

from pipelines.readers.fields.message_reader import Fields, Message
from pipelines.readers.fields.names import COLUMN_NAMES, find_columns, find_exchange
from pipelines.readers.fields.paths import first_at, follow
from pipelines.readers.fields.speakers import Speaker, mapped_roles, role_by_value
from pipelines.readers.fields.transcripts import (
    has_both_sides,
    is_dialogue,
    parse_transcript,
    role_named,
)
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.fields.values import as_label, as_text, as_turn_index, is_nothing
from pipelines.readers.records import UNNUMBERED, BadRecord, Record, Unsettled
from pipelines.readers.settings import FieldName, ReadSettings
from pipelines.readers.shapes.columns import FIELDS, check_chosen, keys_of
from pipelines.readers.split import Split
from schemas import Turn
from schemas.errors import InputError
from schemas.names import keys_named, names
from schemas.records import Role

_OF_TRANSCRIPTS = (
    names("transcript transcription call_transcript chat_transcript") + COLUMN_NAMES["messages"]
)
_OF_DIALOGUE: Fields = ("dialogue_id", "timestamp", "domain")
_OTHER_LABELS = (
    "a line that begins like `Note:` is read as part of the turn above it; "
    "if it is a speaker's, name the speaker with --role"
)


def transcript_column(sample: list[Record], settings: ReadSettings) -> str | None:
    """Nearly all of its cells are transcripts. One that a user pasted is their text."""
    keys, mapped = keys_of(sample), mapped_roles(settings)
    role = find_columns(keys, settings.column, ["role"]).get("role", "")
    if settings.column.get("role") or any(role_by_value(role, r.get(role)) for r in sample):
        return None
    pair = find_exchange(keys)
    texts = keys_named(keys, _OF_TRANSCRIPTS + COLUMN_NAMES["text"])
    if chosen := settings.column.get("text") or settings.column.get("messages"):
        texts = [chosen]
    for key in texts or (pair or keys)[: 1 if pair else None]:
        cells = [c for record in sample[:50] if isinstance(c := first_at(record, key), str)]
        parsed = [parse_transcript(cell, mapped) for cell in cells if not is_nothing(cell)]
        is_named = bool(keys_named([key], _OF_TRANSCRIPTS))
        labelled = [t for t in parsed if t.speakers and (is_named or t.utterances[0].speaker)]
        # Each row may hold only one line of it.
        speakers = [name for each in labelled for name in each.speakers]
        if len(labelled) >= 0.8 * len(parsed) and (
            has_both_sides(speakers, mapped)
            or (texts and any(is_dialogue(each, mapped) for each in labelled))
        ):
            return key
    return None


def columns(sample: list[Record], split: Split) -> dict[FieldName, str]:
    settings, keys = split.settings, keys_of(sample)
    check_chosen(sample, settings)
    usual = keys_named(keys, _OF_TRANSCRIPTS + COLUMN_NAMES["text"])
    text = transcript_column(sample, settings) or settings.column.get("text") or [*usual, ""][0]
    if not text:
        raise InputError("no column of transcripts; name it with --column text=NAME")
    keys = [key for key in keys if key != text]
    found = find_columns(keys, settings.column, ["dialogue_id", "timestamp", "domain", "answer"])
    for key in keys_named(keys, ["id"]):
        found.setdefault("dialogue_id", key)
    return found | {"text": text}


def turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    if not (found := follow(record, maker.columns["text"])):
        raise BadRecord("no text field")
    place, text = found[0][0], as_text(found[0][1], "text")
    if is_nothing(text):
        return []
    mapped = maker.reader.speakers.mapped
    transcript = parse_transcript(text, mapped)
    _check_speakers(transcript.speakers, mapped)
    if transcript.has_other_labels:
        maker.warn(_OTHER_LABELS, line)
    rest = {key: value for key, value in record.items() if key != place[0]}
    values, about = maker.take(rest, FIELDS if len(transcript.utterances) == 1 else _OF_DIALOGUE)
    said = []
    for speaker, time, start, end in transcript.utterances:
        if speaker:
            role = role_named(speaker, mapped) or mapped["*"]
            said.append(maker.reader.said(text[start:end], (*place, f"{start}:{end}"), role))
        else:
            said.append(Message({}, {"notice": text[start:end]}, Speaker("system"), ""))
        said[-1].extra |= {k: v for k, v in (("speaker", speaker), ("time", time)) if v}
    # A prompt ends with the label of the reply that lies beside it.
    for at, answer in follow(record, maker.columns.get("answer", "")) if not said[-1].text else ():
        said += maker.replies(answer, at)
    said[0].extra |= about
    name = as_label(values.get("dialogue_id"), "dialogue_id") or maker.id_at(line)
    for message in said:
        message.values = values
    index = as_turn_index(values.get("turn_index")) if len(said) == 1 else UNNUMBERED
    return [maker.made(name, index - i, line, message) for i, message in enumerate(said)]


def _check_speakers(speakers: list[str], mapped: Mapping[str, Role]) -> None:
    if not speakers:
        raise BadRecord("no line begins with a speaker")
    unknown = [name for name in dict.fromkeys(speakers) if not role_named(name, mapped)]
    if not unknown or "*" in mapped:
        return
    roles = {role_named(name, mapped) for name in speakers}
    if "user" in roles or "assistant" in roles:
        user = "user" not in roles
        flags = f"--role '*={'user' if user else 'assistant'}'"
    else:
        user = True
        staff = (shlex.quote(f"{name}=assistant") for name in unknown[1:])
        flags = "".join(f"--role {pair} " for pair in staff) + "--role '*=user'"
    side = "the user" if user else "the assistant"
    raise Unsettled(f"unknown speakers; if {unknown[0]!r} is {side}, try {flags}; see --role")
