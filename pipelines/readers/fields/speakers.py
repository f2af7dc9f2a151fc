"""Who said a message: told by a column's name, or else by its value."""

import re
import shlex
from functools import lru_cache
from typing import Any, NamedTuple

from cgm_core.messages.roles import role_by_type
from pipelines.readers.fields.paths import decoded, first_at
from pipelines.readers.fields.values import TRUTH, as_text, is_nothing
from pipelines.readers.records import Record, Unsettled
from pipelines.readers.settings import ReadSettings
from pipelines.readers.split import Split
from schemas.names import ROLE_NAMES, keys_named, names, plain, word
from schemas.records import Role

_DIRECTIONS: dict[str, Role] = {
    **dict.fromkeys(names("in inbound incoming"), "user"),
    **dict.fromkeys(names("out outbound outgoing outbound-api outbound-reply"), "assistant"),
}
_SIDES = ROLE_NAMES | _DIRECTIONS | {"me": "assistant"}
_FLAG = re.compile(r"(?:(?:author|sender|user)?is)?(?:sent|created)?(?:from|by)?(.+)")
_OF_A_PERSON = names("role type kind user_type is_bot bot name display_name username id")


class Speaker(NamedTuple):
    role: Role | None = None
    unknown: str | None = None  # the name of a speaker whose role is not known
    key: str | None = None  # the column that holds nothing but the speaker


NOBODY = Speaker()


def role_by_value(key: str, value: object) -> Role | None:
    """A role's name, a direction, or the truth of a column such as `is_bot` or `inbound`."""
    name = word(value if isinstance(value, str) else str(value))
    if role := ROLE_NAMES.get(name) or _DIRECTIONS.get(name):
        return role
    if name in TRUTH and (flag := _FLAG.fullmatch(plain(key.rpartition(".")[2]))):
        side = _SIDES.get(flag[1])
        if side in ("user", "assistant"):
            return "user" if (side == "user") == TRUTH[name] else "assistant"
    return None


def mapped_roles(settings: ReadSettings) -> dict[str, Role]:
    return {plain(name): role for name, role in settings.role.items()}


class Speakers:
    """Serves one split."""

    def __init__(self, split: Split) -> None:
        self.mapped = mapped_roles(split.settings)
        self._chosen = split.settings.column.get("role")
        self._inferred = split.inferred
        self._of_name = lru_cache(4096)(self._speaker_named)

    def find(self, message: Record, keys: list[str]) -> Speaker:
        """`keys` are the message's columns that are named for a role, the likeliest first."""
        first = NOBODY
        for key in keys:
            speaker = self.of_value(key, message[key])
            if speaker.role:
                return speaker
            first = speaker if key == keys[0] else first
        if self._chosen is not None:
            is_path = self._chosen and not keys
            return self._at(message, self._chosen) if is_path else first
        if role := role_by_type(message):
            return Speaker(self.mapped.get(role, role))
        for path in self._inferred.role_paths:
            speaker = self._at(message, path)
            if speaker.role:
                return speaker
            first = first if first.unknown else speaker
        return first

    def of_value(self, key: str, value: Any) -> Speaker:
        if isinstance(value, str) and not value.startswith("{"):
            return self._of_name(key, value)
        if not isinstance(person := decoded(value), dict):
            return self._of_name(key, as_text(value, "role"))
        keys = keys_named(person, _OF_A_PERSON)
        keys.sort(key=lambda inner: word(str(person[inner])) not in self.mapped)
        found = [self.of_value(inner, person[inner]) for inner in keys] or [
            self.of_value(key, inner) for inner in person.values() if isinstance(inner, dict)
        ]
        best = next((s for s in found if s.role), next((s for s in found if s.unknown), NOBODY))
        return Speaker(best.role, best.unknown)

    def settle(self, speaker: Speaker) -> Role | None:
        """None where the message names no speaker at all."""
        if speaker.role or speaker.unknown is None:
            return speaker.role
        if role := self.mapped.get("*"):
            return role
        shown = " ".join(speaker.unknown.split())[:40]
        flag = shlex.quote(f"{shown}=user") if "'" in shown else f"'{shown}=user'"
        raise Unsettled(f"unknown role {shown!r}; map it with --role {flag} or =assistant")

    def _at(self, message: Record, path: str) -> Speaker:
        value = message[path] if path in message else first_at(message, path)
        return Speaker(*self.of_value(path, value)[:2])

    def _speaker_named(self, key: str, name: str) -> Speaker:
        role = self.mapped.get(plain(name)) or role_by_value(key, name)
        return Speaker(role, None if role or is_nothing(name) else name, key)
