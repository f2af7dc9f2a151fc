"""What any run can be written as, without its logs."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import pyarrow as pa

from cgm_core.messages.content import pieces
from pipelines.exact_json import loads
from pipelines.readers.fields.names import keys_named
from pipelines.readers.records import Record
from pipelines.run.parts import by_dialogue
from pipelines.writers.items import ADDED, Item
from pipelines.writers.placing import Placer
from schemas import Rewrite
from schemas.arrow import REWRITE_SCHEMA
from schemas.names import names

_COLUMNS = (
    *("dialogue_id", "turn_index", "timestamp", "text", *ADDED, "source_file", "source_line"),
    *("need", "reason", "context"),
)
_LABELS = ("reference", "utterance_type", "domain")
TURN_TYPES: dict[str, pa.DataType] = {name: REWRITE_SCHEMA.field(name).type for name in _COLUMNS}
_PROMPTS = names("system system_prompt instructions")
_OPENAI_PARTS = ("text", "image_url", "input_audio", "file", "refusal")


def user_turns(parts: Iterable[list[Rewrite]], replace: bool) -> Iterator[Item]:
    for part in parts:
        for turn in part:
            if turn.role == "user" and turn.text.strip():
                record = {name: getattr(turn, name) for name in _COLUMNS}
                record["context"] = list(map(asdict, turn.context))
                if replace:
                    record["text"] = record.pop("rewrite")
                yield Item(record | _own_columns(turn))


def _own_columns(turn: Rewrite) -> Record:
    """The view's names are fixed, so a log's own `status` becomes `log_status`."""
    own = {name: value for name in _LABELS if (value := getattr(turn, name)) is not None}
    extra = loads(turn.extra or "{}")
    if isinstance(extra.get("content"), list):  # The text again, with any pictures.
        del extra["content"]
    for name, value in extra.items():
        while name in _COLUMNS or name in own:
            name = f"log_{name}"
        own[name] = value
    return own


def openai_dialogues(parts: Iterable[list[Rewrite]], replace: bool) -> Iterator[Item]:
    for part in parts:
        for turns in by_dialogue(part):
            messages = [message for turn in turns if (message := _message(turn, replace))]
            if messages:
                messages = [*_prompt_beside(turns[0]), *messages]
                yield Item({"id": turns[0].dialogue_id, "messages": messages})


def _prompt_beside(first: Rewrite) -> list[Record]:
    """A system prompt that lay beside the messages, as Anthropic's does."""
    extra = loads(first.extra or "{}")
    texts = (
        "\n".join(text for _, text in pieces(extra[key])) for key in keys_named(extra, _PROMPTS)
    )
    text = next(filter(None, texts), None)
    return [{"role": "system", "content": text}] if text and first.role != "system" else []


def _message(turn: Rewrite, replace: bool) -> Record | None:
    """None for an event, which OpenAI's format has no place for."""
    extra = loads(turn.extra or "{}")
    message: Record = {"role": turn.role, "content": turn.text}
    if _all_have(extra.get("content"), "type", _OPENAI_PARTS):
        message["content"] = extra["content"]
    if turn.role == "assistant" and _all_have(extra.get("tool_calls"), "type", ("function",)):
        message |= {"content": message["content"] or None, "tool_calls": extra["tool_calls"]}
    elif turn.role == "tool" and "tool_call_id" in extra:
        message["tool_call_id"] = extra["tool_call_id"]
    elif not message["content"]:
        return None
    if turn.status != "skipped" and not replace:
        message["rewrite"] = turn.rewrite
    elif turn.status == "rewritten":
        Placer(message).replace([("content",)], turn.text, turn.edits, turn.rewrite)
    return message


def _all_have(items: Any, key: str, values: tuple[str, ...]) -> bool:
    return (
        isinstance(items, list)
        and bool(items)
        and all(isinstance(item, dict) and item.get(key) in values for item in items)
    )
