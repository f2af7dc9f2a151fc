"""From a record's fields to a `Turn`: what every record shape shares."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from pathlib import PurePosixPath
from typing import Any

from pipelines.readers.fields.names import ROLE_NAMES, find_columns, plain
from pipelines.readers.fields.times import parse_time, with_its_date
from pipelines.readers.fields.values import as_label, as_text, is_nothing, is_null, text_of_parts
from pipelines.readers.records import Record, Unsettled, as_json
from pipelines.readers.settings import FieldName
from pipelines.readers.split import Split
from schemas import Turn
from schemas.records import Role

Values = dict[FieldName, Any]

_ID_AND_LABELS: tuple[FieldName, ...] = ("dialogue_id", "reference", "utterance_type", "domain")


class TurnMaker:
    """Serves one split, and remembers what its keys and speakers mean."""

    def __init__(self, split: Split) -> None:
        self.path = split.path
        self.settings = split.settings
        digest = sha256(split.path.encode()).hexdigest()[:8]
        # For records without an id. Files of one name in two folders must not merge.
        self.file_id = f"{PurePosixPath(split.path).name}-{digest}"
        # A delimited file has no null of its own, so databases write a word for it.
        self._nullable = _ID_AND_LABELS if split.file_type in ("csv", "tsv") else ()
        self._roles = ROLE_NAMES | {plain(name): role for name, role in self.settings.role.items()}
        self._columns = lru_cache(1024)(self._find_columns)
        self._role = lru_cache(1024)(self._find_role)

    def id_at(self, line: int) -> str:
        return f"{self.file_id}:{line}"

    def take(self, record: Record, fields: tuple[FieldName, ...]) -> tuple[Values, Record]:
        """The values of those `fields` that the record has, and the rest of the record."""
        columns, others = self._columns(tuple(record), fields)
        values = {field: record[key] for field, key in columns}
        for field in self._nullable:
            if is_null(values.get(field)):
                values[field] = None
        return values, {key: record[key] for key in others}

    def turn(self, dialogue_id: str, index: int, line: int, values: Values, extra: Record) -> Turn:
        get = values.get
        text = get("text")
        if isinstance(text, list):
            text, is_all_text = text_of_parts(text)
            if not is_all_text:
                extra = extra | {"content": values["text"]}
        reference = as_text(get("reference"), "reference")
        utterance_type = as_label(get("utterance_type"), "utterance_type")
        return Turn(
            dialogue_id=dialogue_id,
            turn_index=index,
            role=self._role(as_text(get("role"), "role")),
            text=as_text(text, "text"),
            timestamp=self._time(get("timestamp"), extra),
            reference=reference if reference.strip() else None,
            utterance_type=utterance_type and utterance_type.lower(),
            domain=as_label(get("domain"), "domain"),
            source_file=self.path,
            source_line=line,
            extra=as_json(extra) if extra else None,
        )

    def _time(self, value: object, extra: Record) -> datetime | None:
        if value is None or is_nothing(value):
            return None
        return parse_time(with_its_date(value, extra), self.settings)

    def _find_columns(
        self, keys: Iterable[str], fields: Iterable[FieldName]
    ) -> tuple[list[tuple[FieldName, str]], list[str]]:
        columns = find_columns(keys, self.settings.column, fields)
        return list(columns.items()), [key for key in keys if key not in columns.values()]

    def _find_role(self, name: str) -> Role:
        if role := self._roles.get(plain(name)):
            return role
        if is_nothing(name):
            return "user"
        if role := self._roles.get("*"):
            return role
        shown = " ".join(name.split())[:40]
        raise Unsettled(f"unknown role {shown!r}; map it with --role '{shown}=user' or =assistant")
