"""From one message, flat or nested, to what was said and who said it."""

from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

from cgm_core.messages import content, speech
from cgm_core.messages.content import Place
from cgm_core.messages.roles import names_a_speaker
from pipelines.readers.fields import events, markup
from pipelines.readers.fields.layout import WRAPPERS, Layout, lay_out
from pipelines.readers.fields.names import COLUMN_NAMES
from pipelines.readers.fields.paths import decoded, first_at, follow
from pipelines.readers.fields.speakers import NOBODY, Speaker, Speakers
from pipelines.readers.fields.values import as_text, is_null
from pipelines.readers.records import Record
from pipelines.readers.settings import FieldName
from pipelines.readers.split import Split
from schemas.names import keys_named, plain
from schemas.records import Role

Values = dict[FieldName, Any]
Fields = tuple[FieldName, ...]

_ID_AND_LABELS: Fields = ("dialogue_id", "reference", "utterance_type", "domain")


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


def _wrapped(item: Record, more: tuple[str, ...] = ()) -> list[Any]:
    return [decoded(item[key]) for key in keys_named(item, WRAPPERS + more)]


class MessageReader:
    """Serves one split, and remembers what its keys and speakers mean."""

    def __init__(self, split: Split) -> None:
        self.speakers = Speakers(split)
        self.layout = lru_cache(1024)(partial(lay_out, split))
        self._is_html = split.inferred.is_html
        self._is_table = split.file_type not in ("json", "jsonl")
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
        speaker = self.speakers.find(item, layout.roles)
        if speaker.key:
            del extra[speaker.key]
        message, role = Message(values, extra, speaker), speaker.role or outer
        if (layout.kinds or not events.MARKS.isdisjoint(item)) and self._is_aside(
            message, item, layout, role
        ):
            return message
        if layout.text_path:
            self._read_path(message, item, layout.text_path, place, role)
        elif key := _text_key(item, layout.texts):
            self.fill(message, key, (*place, key), role)
        for key in layout.wrappers if message.text is None else ():
            if holds_text(inner := decoded(item[key])):
                self._unwrap(message, key, inner, (*place, key), role)
                break
        if message.text is None and (
            said := speech.read_textless(item, events.kinds_of(item, layout.kinds), role)
        ):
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
        if isinstance(value, str) and value.startswith(("{", "[")) and role != "tool":
            value = self._held_in_cell(value, role, len(place) == 1)
        if isinstance(value, dict):
            self._unwrap(message, key, value, place, role)
            return
        said = speech.read_content(value if type(value) is list else as_text(value, "text"), role)
        message.text = said.text
        if said.role != role:
            message.speaker = Speaker(said.role)
            return
        message.places = (place,)
        if "<" in said.text or self._is_html:
            message.text = self._without_markup(said.text, place, role)
        if said.is_whole and message.text == said.text:
            del message.extra[key]

    def _is_aside(self, message: Message, item: Record, layout: Layout, role: Role | None) -> bool:
        aside = events.role_of_aside(item, layout.kinds, role, self.speakers.mapped)
        if aside:
            is_result = any(map(content.names_a_result, events.kinds_of(item, layout.kinds)))
            message.text = content.text_of_result(item) if is_result else ""
            if key := message.speaker.key:
                message.extra[key] = item[key]
            message.speaker = Speaker(aside)
        elif item.get("ParticipantRole") == "SYSTEM" and item.get("DisplayName") == "BOT":
            message.speaker = Speaker("assistant")  # Amazon Connect's name for a Lex bot
        return bool(aside)

    def _read_path(
        self, message: Message, item: Record, path: str, place: Place, role: Role | None
    ) -> None:
        if found := follow(item, path):
            said = [self.said(value, (*place, *at), role or "user") for at, value in found]
            message.text = "\n".join(each.text for each in said if each.text)
            message.places = tuple(at for each in said if each.text for at in each.places)
            if all(each.speaker.role == "tool" for each in said):
                message.speaker = Speaker("tool")
            elif message.speaker == NOBODY:
                # The speaker often lies beside the text.
                inner = decoded(first_at(item, path.rpartition(".")[0]))
                if isinstance(inner, dict):
                    roles = self.layout(tuple(inner), (), True).roles
                    message.speaker = self.speakers.find(inner, roles)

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

    def _held_in_cell(self, cell: str, role: Role | None, is_column: bool) -> Any:
        """A message saved as JSON. JSON that someone typed into a chat is their text."""
        value = decoded(cell)
        if not is_column:
            return cell
        if content.are_parts(value):
            return value
        if not self._is_table and role is not None:
            return cell
        if isinstance(value, list) and any(holds_text(m) and holds_speaker(m) for m in value):
            return value
        if holds_text(value):
            is_bare = {plain(key) for key in value} <= {"type", *COLUMN_NAMES["text"]}
            return value if is_bare or holds_speaker(value) else cell
        return cell

    def _without_markup(self, text: str, place: Place, role: Role | None) -> str:
        if role == "tool":
            return text
        if role == "assistant":
            text = markup.without_details(text)
        is_body = any(name in plain(str(key)) for key in place[-2:] for name in ("body", "html"))
        if (is_body and markup.is_document(text)) or (self._is_html and markup.has_tags(text)):
            return markup.text_of_html(text)
        return text


_OF_INNER: Fields = ("dialogue_id", "timestamp")


def _text_key(item: Record, keys: list[str]) -> str | None:
    """The first that holds anything. Beside a plain copy of them, the typed parts are read."""
    if len(keys) < 2:
        return keys[0] if keys else None
    for key in keys:
        if isinstance(item[key], list) and content.are_parts(item[key]):
            return key
    if item[keys[0]] not in (None, "") and item[keys[0]] == item[keys[0]]:
        return keys[0]
    # A number under a name such as `value` is more likely a score than a message.
    return next((key for key in keys[1:] if _is_wordy(item[key])), keys[0])


def _is_wordy(value: Any) -> bool:
    if isinstance(value, str):
        return bool(value.strip("0123456789.,- "))
    return isinstance(value, list | dict) and bool(value)
