"""What a log cannot say about itself. Each field is a flag of every command that reads logs."""

from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from schemas.records import Role
from schemas.settings import Settings

FieldName = Literal[
    "dialogue_id",
    "text",
    "turn_index",
    "role",
    "timestamp",
    "reference",
    "utterance_type",
    "domain",
    "messages",
    "answer",
    "message_id",
    "parent_id",
]
TextFormat = Literal["plain", "html", "json"]


class ReadSettings(Settings):
    format: str | None = Field(
        None, description="a file type or a record shape; by default recognised"
    )
    encoding: str = Field("utf-8", description="of text files, such as cp1252 or utf-16")
    column: dict[FieldName, str] = Field(
        {},
        description="the log's name or path for a field, as in text=Body or text=message.content; "
        "role= says there is none",
    )
    role: dict[str, Role] = Field(
        {}, description="what a speaker is, as in customer=user; *=user covers all unknown ones"
    )
    not_speech: tuple[str, ...] = Field(
        (), description="messages to keep out of the dialogue, as in type=note or public=false"
    )
    text_format: TextFormat | None = Field(
        None, description="how texts are saved; by default plain, or as a known product saves them"
    )
    dialogue_per_file: bool = Field(
        False, description="take a file with no dialogue id column as one dialogue"
    )
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(
        None, description="how to read a date such as 01/02/24"
    )
    time_unit: Literal["s", "ms", "us", "ns", "excel"] | None = Field(
        None, description="of numeric timestamps; by default Unix time, with the unit told by size"
    )
    timezone: str = Field("UTC", description="of timestamps that state none, such as Asia/Seoul")
    redact: bool = Field(
        False,
        description="replace e-mail addresses, phone, card and account numbers, passwords and "
        "keys by placeholders; names and postal addresses stay",
    )

    @field_validator("not_speech")
    @classmethod
    def _conditions(cls, conditions: tuple[str, ...]) -> tuple[str, ...]:
        if not all(all(condition.partition("=")) for condition in conditions):
            raise ValueError("each is COLUMN=VALUE, as in type=note")
        return conditions

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "a".encode(name)
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding") from None
        return name

    @field_validator("timezone")
    @classmethod
    def _known_timezone(cls, name: str) -> str:
        try:
            if name != "UTC":
                ZoneInfo(name)
        except (LookupError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as Asia/Seoul") from None
        return name
