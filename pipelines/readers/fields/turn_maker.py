"""From a record's fields to a `Turn`: what every record shape shares."""

from collections.abc import Iterator
from datetime import datetime
from hashlib import sha256
from pathlib import PurePosixPath

from cgm_core.messages.content import Place
from pipelines.readers.fields.message_reader import Fields, Message, MessageReader, Values
from pipelines.readers.fields.paths import follow
from pipelines.readers.fields.replies import replies_in
from pipelines.readers.fields.speakers import Speaker
from pipelines.readers.fields.times import parse_time, with_its_date
from pipelines.readers.fields.values import as_label, as_text, as_turn_index, is_nothing
from pipelines.readers.records import Record, Unsettled, as_json, spelt_places
from pipelines.readers.split import Split, Warnings
from schemas import Turn

_NO_ROLE = "turns that name no speaker are read as a user's; {}, or pass --column role= if all are"


class TurnMaker:
    """Serves one split, and gathers the warnings about it."""

    def __init__(self, split: Split, warnings: Warnings | None = None) -> None:
        self.path, self.envelope = split.path, split.envelope
        self.settings, self.product = split.settings, split.product
        self.columns = split.inferred.columns | split.settings.column
        digest = sha256(split.path.encode()).hexdigest()[:8]
        # For records without an id. Files of one name in two folders must not merge.
        self.file_id = f"{PurePosixPath(split.path).name}-{digest}"
        self.reader = MessageReader(split)
        self.sessions: dict[str | None, str] = {}  # by the id of each trace that names one
        self.warnings = {} if warnings is None else warnings
        for warning in split.inferred.warnings:
            self.warnings.setdefault(warning, split.path)
        has_no_roles = split.settings.column.get("role") == ""
        self._no_role = None if has_no_roles else _NO_ROLE.format(split.inferred.role_advice)

    def id_at(self, line: int) -> str:
        return f"{self.file_id}:{line}"

    def warn(self, warning: str, line: int) -> None:
        if warning not in self.warnings:
            self.warnings[warning] = f"{self.path}, line {line}"

    def take(self, record: Record, fields: Fields) -> tuple[Values, Record]:
        """The values of those `fields` that the record has, and the rest of the record."""
        return self.reader.take(record, self.reader.layout(tuple(record), fields))

    def messages(self, item: Record, fields: Fields, place: Place = ()) -> list[Message]:
        """One, unless the item is a question with its answer."""
        layout = self.reader.layout(tuple(item), fields)
        if not layout.answer:
            return [self.reader.read(item, layout, place)]
        question = self.reader.read(item, layout._replace(roles=[], kinds=[]), place, "user")
        question.speaker = Speaker("user")
        found = follow(item, layout.answer)
        answers = [m for at, value in found for m in self.replies(value, (*place, *at))]
        if len(found) == 1 and len(found[0][0]) == 1 and isinstance(found[0][1], str):
            question.extra.pop(str(found[0][0][0]), None)
        return list(_exchange(question, answers))

    def replies(self, response: object, place: Place) -> list[Message]:
        return [self.reply(reply, at) for at, reply in replies_in(response, place)]

    def made(self, dialogue_id: str, index: int, line: int, message: Message) -> Turn:
        role = self.reader.speakers.settle(message.speaker)
        text, get, extra = message.text or "", message.values.get, message.extra
        if role is None and text and self._no_role:
            self.warn(self._no_role, line)
        reference = as_text(get("reference"), "reference")
        utterance_type = as_label(get("utterance_type"), "utterance_type")
        return Turn(
            dialogue_id=dialogue_id,
            turn_index=index,
            role=role or "user",
            text=text,
            timestamp=self._time(get("timestamp"), extra),
            reference=reference if reference.strip() else None,
            utterance_type=utterance_type and utterance_type.lower(),
            domain=as_label(get("domain"), "domain"),
            source_file=self.path,
            source_line=line,
            source_place=spelt_places(message.places),
            extra=as_json(extra) if extra else None,
        )

    def turn(self, dialogue_id: str, index: int, line: int, values: Values, extra: Record) -> Turn:
        """For a shape that has itself found the text, and the role if it is not the user's."""
        speaker = self.reader.speakers.of_value("role", values.get("role", "user"))
        message = Message(values, extra, speaker, as_text(values.get("text"), "text"))
        return self.made(dialogue_id, index, line, message)

    def reply(self, reply: object, place: Place) -> Message:
        try:
            return self.reader.said(reply, place, "assistant")
        except Unsettled:  # A model that answered with no text has still been asked.
            return Message({}, {"content": reply}, Speaker("assistant"), "")

    def _time(self, value: object, extra: Record) -> datetime | None:
        if value is None or is_nothing(value):
            return None
        return parse_time(with_its_date(value, extra), self.settings)


def _exchange(question: Message, answers: list[Message]) -> Iterator[Message]:
    """Row i becomes turns 2i and 2i+1, and labels go on the question, which may be absent."""
    shared: Values = {f: question.values.get(f) for f in ("dialogue_id", "timestamp", "domain")}
    if (index := as_turn_index(question.values.get("turn_index"))) >= 0:
        question.values["turn_index"], shared["turn_index"] = 2 * index, 2 * index + 1
        if len(answers) > 1:
            texts = (answer.text for answer in answers if answer.speaker.role == "assistant")
            answers = [Message({}, {}, Speaker("assistant"), "\n".join(filter(None, texts)))]
    if question.text or not answers:
        yield question
    else:
        answers[0].extra |= question.extra
    for answer in answers:
        answer.values = shared
        yield answer
