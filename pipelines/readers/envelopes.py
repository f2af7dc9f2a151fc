"""An object around a list of records, as an API returns them. Each is read as if it stood alone."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from cgm_core.messages.content import Place
from pipelines.readers.fields.message_reader import holds_text
from pipelines.readers.fields.names import find_columns, find_exchange
from pipelines.readers.products import product_of
from pipelines.readers.records import (
    ELEMENT_STRIDE,
    UNNUMBERED,
    BadRecord,
    Record,
    places_in,
    spelt_places,
)
from pipelines.readers.shapes.chats import chats_in, find_chat, is_chat_itself
from pipelines.readers.split import Split
from schemas import Turn


def opened(split: Split, records: list[Record]) -> tuple[Split, list[Record]]:
    """The records inside, if these are envelopes. `--column messages` may name their list."""
    column = dict(split.settings.column)
    is_named = any(find_chat(record, column.get("messages", "")) for record in records[:20])
    path = column.pop("messages") if is_named else ""
    if not any(_lists(record, path) for record in records[:20]) or product_of(records):
        return split, records
    lists = ([items for _, items in _lists(record, path)] or [[record]] for record in records)
    inner = [item for each in lists for items in each for item in items if isinstance(item, dict)]
    settings = split.settings.model_copy(update={"column": column})
    return replace(split, envelope=path, settings=settings), inner


def turns_within(
    record: Record, path: str, own_id: str, turns_of: Callable[[Record], list[Turn]]
) -> Iterator[Turn]:
    """`own_id` is what a record on this line is called if it has no id."""
    if not (lists := _lists(record, path)):
        yield from turns_of(record)
    for place, items in lists:
        suffix = "/" + ".".join(map(str, place)) if len(lists) > 1 else ""
        for number, item in enumerate(items):
            if not isinstance(item, dict):
                raise BadRecord("a dialogue is not an object")
            for turn in turns_of(item):
                yield _placed(turn, place, number, own_id, suffix)


def _placed(turn: Turn, place: Place, number: int, own_id: str, suffix: str) -> Turn:
    ids = (name for name in ("dialogue_id", "request_id") if hasattr(turn, name))
    changes: dict[str, Any] = {
        name: getattr(turn, name).replace(own_id, f"{own_id}.{number + 1}") + suffix for name in ids
    }
    if turn.turn_index <= UNNUMBERED:
        changes["turn_index"] = turn.turn_index - number * ELEMENT_STRIDE
    places = tuple((*place, number, *at) for at in places_in(turn.source_place))
    return replace(turn, source_place=spelt_places(places), **changes)


def _lists(record: Record, path: str) -> list[tuple[Place, list[Any]]]:
    chats = chats_in(record, find_chat(record, path or None), path)
    found = [(chat.place, chat.messages) for chat in chats]
    if not (chats or holds_text(record) or find_exchange(record)):
        found = [((key,), value) for key, value in record.items()]
    return [
        (place, items)
        for place, items in found
        if isinstance(items, list) and any(_is_record(item, bool(chats)) for item in items[:1])
    ]


def _is_record(item: Any, may_be_message: bool) -> bool:
    if not isinstance(item, dict):
        return False
    product = product_of([item])
    is_row = find_exchange(item) and find_columns(item, {}, ["dialogue_id"]) and not may_be_message
    return bool(is_row or (product and (product.shape or product.spans)) or is_chat_itself(item))
