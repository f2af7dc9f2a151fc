"""The day files of a Slack export, and the messages that its API lists."""

import html
import re
from dataclasses import replace
from functools import partial
from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers.fields.paths import follow
from pipelines.readers.fields.values import is_nothing
from pipelines.readers.product import Product
from pipelines.readers.records import Record
from schemas.records import Role

_SPOKEN = ("bot_message", "me_message", "thread_broadcast", "reply_broadcast", "file_share")
_SHOWN = ("blocks.text.text", "blocks.elements.elements.text", "attachments.text")
_ENTITY = re.compile(r"<([@#!]|(?=[a-z]+:))([^<>|]*)(?:\|([^<>]*))?>")
_ESCAPE = re.compile("&(?:amp|lt|gt);")


def _event(message: Record) -> Role | None:
    subtype = message.get("subtype")
    return None if is_nothing(subtype) or subtype in (*_SPOKEN, "file_comment") else "system"


def _bot_or_user(message: Record) -> Role | None:
    is_bot = not is_nothing(message.get("bot_id")) or message.get("subtype") == "bot_message"
    return _event(message) or ("assistant" if is_bot else "user")


def _blocks(message: Record) -> list[tuple[Place, Any]]:
    """An app may leave `text` empty, and reply in blocks or attachments."""
    paths = () if is_nothing(message.get("bot_id")) else _SHOWN
    return next(filter(None, (follow(message, path) for path in paths)), [])


def _plain_text(text: str, role: Role | None) -> str:
    return _ESCAPE.sub(lambda escape: html.unescape(escape[0]), _ENTITY.sub(_shown, text))


def _shown(entity: re.Match[str]) -> str:
    sign, target, label = entity.groups()
    if sign == "!":  # @here, a group or a date
        return label or f"@{target}"
    return sign + (label or target.removeprefix("mailto:"))


SLACK = Product(
    "Slack",
    marks=tuple(f"ts type=message !role {key}" for key in ("user", "subtype", "thread_ts")),
    # A message that nobody answered has no thread, and one that was answered names its thread.
    lone_id="ts",
    other_content=_blocks,
    role=_event,
    plain_text=_plain_text,
    escape=partial(html.escape, quote=False),
)
# Where no bot answers, only the user can say who is staff.
SLACK_WITH_BOTS = replace(SLACK, marks=("ts type=message !role bot_id=*",), role=_bot_or_user)
