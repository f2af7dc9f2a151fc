"""From one message, flat or nested, to what was said and who said it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import chain
from typing import Any

from cgm_core.messages import content, speech
from cgm_core.messages.content import Place
from cgm_core.messages.roles import names_a_speaker
from pipelines.readers.fields import markup
from pipelines.readers.fields.layout import WRAPPERS, Layout, lay_out
from pipelines.readers.fields.names import COLUMN_NAMES
from pipelines.readers.fields.paths import decoded, first_at, follow
from pipelines.readers.fields.rules import meets
from pipelines.readers.fields.speakers import NOBODY, Speaker, Speakers
from pipelines.readers.fields.values import as_text, is_null
from pipelines.readers.records import BadRecord, Record, parse_json
from pipelines.readers.settings import FieldName
from pipelines.readers.split import Split
from schemas.names import keys_named, word
from schemas.records import Role

Values = dict[FieldName, Any]
Fields = tuple[FieldName, ...]

_ID_AND_LABELS: Fields = ("dialogue_id", "reference", "utterance_type", "domain")
_OF_INNER: Fields = ("dialogue_id", "timestamp")


@dataclass(slots=True)
class Message:
    values: Values  # the fields other than the text and the role
    extra: Record
    speaker: Speaker = NOBODY
    text: str | None = None  # None where the message ought to have one, and has not
    places: tuple[Place, ...] = ()  # of the content that the text was taken from


def holds_text(item: Any) -> bool:
    return isinstance(item, dict) and (
        bool(keys_named(item, COLUMN_NAMES["text"])) or any(map(holds_text, _wrapped(item)))
    )


def holds_speaker(item: Any) -> bool:
    return isinstance(item, dict) and (
        names_a_speaker(item) or any(map(holds_speaker, _wrapped(item, COLUMN_NAMES["text"])))
    )


def saved_content(cell: Any) -> Any:
    """The parts, the message or the string that a cell holds as JSON; else the cell."""
    if isinstance(cell, str) and cell.startswith('"'):
        with suppress(BadRecord):
            return parse_json(cell)
    value = decoded(cell)
    return value if content.are_parts(value) or holds_text(value) else cell


def _wrapped(item: Record, more: tuple[str, ...] = ()) -> list[Any]:
    return [decoded(item[key]) for key in keys_named(item, WRAPPERS + more)]


class MessageReader:
    """Serves one split, and remembers what its keys and speakers mean."""

    def __init__(self, split: Split) -> None:
        self.speakers = Speakers(split)
        self.layout = lru_cache(1024)(partial(lay_out, split))
        self._product, self._format = split.product, split.settings.text_format
        self._chosen_role = split.settings.column.get("role")
        self._not_speech = [rule.split() for rule in split.product.not_speech]
        self._not_speech += [[condition] for condition in split.settings.not_speech]
        # A delimited file has no null of its own, so databases write a word for it.
        self._nullable = _ID_AND_LABELS if split.file_type in ("csv", "tsv", "xlsx") else ()

    def take(self, record: Record, layout: Layout) -> tuple[Values, Record]:
        """The values of the layout's columns, and the rest of the record."""
        values = {field: record[key] for field, key in layout.columns}
        for field, path in layout.paths:
            if (value := first_at(record, path)) is not None:
                values[field] = value
        for field in self._nullable:
            if field in values and is_null(values[field]):
                values[field] = None
        return values, {key: record[key] for key in layout.others}

    def read(
        self, item: Record, layout: Layout, place: Place, outer: Role | None = None
    ) -> Message:
        """`outer` is the role that what lies around the item gives it."""
        values, extra = self.take(item, layout)
        stated = self._stated_role(item)
        if stated in ("system", "tool"):
            return Message(values, extra, Speaker(stated), "")
        speaker = Speaker(stated) if stated else self.speakers.find(item, layout.roles)
        key = _text_key(item, layout.texts)
        kinds = [kind for name in layout.kinds if (kind := word(item[name]))]
        if kinds and (event := speech.read_event(item, kinds)):
            is_said = layout.text_path or (key and _has_words(item[key]))
            is_named = key and isinstance(item[key], dict) and names_a_speaker(item[key])
            is_mapped = not self.speakers.mapped.keys().isdisjoint(kinds)
            if not (is_mapped or (is_said and (is_named or self._has_role(item, speaker, outer)))):
                return Message(values, extra, Speaker(event.role), event.text)
        if speaker.key:
            del extra[speaker.key]
        message, role = Message(values, extra, speaker), speaker.role or outer
        if layout.text_path:
            self._read_path(message, item, layout.text_path, place, role)
        elif key:
            self.fill(message, key, (*place, key), role)
        if not message.text and self._product.other_content:
            self._join(message, self._product.other_content(item), place, role)
        for key in layout.wrappers if message.text is None else ():
            if holds_text(inner := decoded(item[key])):
                self._unwrap(message, key, inner, (*place, key), role)
                break
        if message.text is None and (said := speech.read_textless(item, kinds, role)):
            message.text, message.speaker = said.text, Speaker(said.role)
        return message

    def said(self, value: Any, place: Place, role: Role) -> Message:
        """Content whose speaker is told by where it stands, as an answer's is."""
        message = Message({}, {"content": value})
        self.fill(message, "content", place, role)
        if not message.speaker.role:
            message.speaker = Speaker(role)
        return message

    def fill(self, message: Message, key: str, place: Place, role: Role | None) -> None:
        """Take the text from `message.extra[key]`, which stays if the text is not all of it."""
        value = message.extra[key]
        if len(place) == 1 and (self._format == "json" or key == "parts") and role != "tool":
            value = saved_content(value)
        if isinstance(value, dict):
            self._unwrap(message, key, value, place, role)
            return
        said = speech.read_content(value if type(value) is list else as_text(value, "text"), role)
        message.text = said.text
        if said.role != role:
            message.speaker = Speaker(said.role)
            return
        message.places = (place,)
        if self._product.plain_text:
            message.text = self._product.plain_text(said.text, role)
        elif "<" in said.text and role != "tool" and markup.has_tags(said.text):
            is_html = self._format == "html" or "html" in key.lower()
            message.text = markup.text_of_html(said.text) if is_html else said.text
        if said.is_whole and message.text == said.text:
            del message.extra[key]

    def _stated_role(self, item: Record) -> Role | None:
        """The role that the product or `--not-speech` gives the item."""
        for rule in self._not_speech:
            if meets(item, rule):
                return "system"
        role = self._product.role and self._product.role(item)
        return None if self._chosen_role and role in ("user", "assistant") else role

    def _has_role(self, item: Record, speaker: Speaker, outer: Role | None) -> bool:
        """Then its type may be its topic, and does not silence it."""
        if speaker.role or speaker.unknown:
            return True
        if outer:
            return outer == "user" or content.is_speech(item)
        return self._chosen_role == ""

    def _join(
        self, message: Message, found: Iterable[tuple[Place, Any]], place: Place, role: Role | None
    ) -> None:
        """Take the text from several contents, a line each."""
        if said := [self.said(value, (*place, *at), role or "user") for at, value in found]:
            message.text = "\n".join(each.text for each in said if each.text)
            message.places = tuple(at for each in said if each.text for at in each.places)
            if all(each.speaker.role == "tool" for each in said):
                message.speaker = Speaker("tool")

    def _read_path(
        self, message: Message, item: Record, path: str, place: Place, role: Role | None
    ) -> None:
        self._join(message, follow(item, path), place, role)
        # The speaker often lies beside the text.
        if message.speaker == NOBODY and isinstance(
            inner := decoded(first_at(item, path.rpartition(".")[0])), dict
        ):
            message.speaker = self.speakers.find(inner, self.layout(tuple(inner), (), True).roles)

    def _unwrap(
        self, message: Message, key: str, item: Record, place: Place, role: Role | None
    ) -> None:
        layout = self.layout(tuple(item), _OF_INNER, True)
        inner = self.read(item, layout, place, role)
        if inner.text is None:
            as_text(item, "text")  # which raises, and says how to name a key of it
        message.text, message.places = inner.text, inner.places
        message.values = inner.values | {f: v for f, v in message.values.items() if v is not None}
        is_aside = inner.speaker.role in ("tool", "system") and not inner.speaker.key
        if is_aside or not message.speaker.role and (inner.speaker.role or inner.speaker.unknown):
            message.speaker = inner.speaker
        message.extra[key] = inner.extra
        if not inner.extra:
            del message.extra[key]


def _text_key(item: Record, keys: list[str]) -> str | None:
    """The first that holds anything. Beside a plain copy of them, the typed parts are read."""
    if len(keys) < 2:
        return keys[0] if keys else None
    typed = [key for key in keys if content.are_parts(item[key])]
    # A number under a later name, such as `value`, is a score.
    filled = (key for key in keys if item[key] and isinstance(item[key], str | list | dict))
    is_empty = item[keys[0]] in (None, "") or item[keys[0]] != item[keys[0]]
    return next(chain(typed, filled if is_empty else ()), keys[0])


def _has_words(value: Any) -> bool:
    return holds_text(value) if isinstance(value, dict) else value not in (None, "", [])
