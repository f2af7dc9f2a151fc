"""A log's own records, in their own order, with the run's results in them."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from cgm_core.messages.content import Place
from pipelines.readers.fields.message_reader import Message
from pipelines.readers.fields.paths import first_at
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.reading import turns_of
from pipelines.readers.records import BadRecord, Record
from pipelines.readers.split import Split
from pipelines.writers.index import Index, Result
from pipelines.writers.items import Item
from pipelines.writers.placing import Placer
from pipelines.writers.records_as_written import is_json, read_items
from schemas import Turn

_OF_DIALOGUES = ("requests", "sharegpt", "openai", "camrest", "spans")


class _Found(NamedTuple):
    text: str
    places: tuple[Place, ...]
    result: Result

    @property
    def rewrite(self) -> str:
        return self.text if self.result.rewrite is None else self.result.rewrite


class _PlaceKeeper(TurnMaker):
    """Notes where in its record each turn's text lies."""

    places: list[tuple[Place, ...]]

    def made(self, dialogue_id: str, index: int, line: int, message: Message) -> Turn:
        self.places.append(message.places)
        return super().made(dialogue_id, index, line, message)


def holds_dialogues(log: Split) -> bool:
    return log.shape in _OF_DIALOGUES


def items_of(log: Split, index: Index, replace: bool) -> Iterator[Item]:
    maker = _PlaceKeeper(log)
    has_columns = not (replace or holds_dialogues(log))
    for line, record, item in read_items(log):
        if isinstance(record, BadRecord) or index.is_rejected(log.path, line):
            item.added = _columns(None, "rejected", None) if has_columns else {}
        else:
            found = _results(record, line, log, maker, index)
            if replace:
                _replace(item, found, log)
            elif log.shape == "transcript":
                _add_transcript(item, found, log)
            elif has_columns and _is_row(found, log):
                _add_columns(item, found)
            else:
                _put_beside(item, found)
        yield item


def _results(
    record: Record, line: int, log: Split, maker: _PlaceKeeper, index: Index
) -> list[_Found]:
    maker.places = []
    try:
        turns = turns_of(record, line, log.shape, maker)
    except BadRecord:  # An earlier version read it. Its rewrites are counted as unplaced.
        return []
    places = maker.places or [()] * len(turns)
    results = index.results(log.path, line, turns)
    by_text: dict[str, list[Place]] = {}
    if not any(places):
        # The corpora's shapes do not say where a text lies.
        for place, string in _strings(record, ()):
            by_text.setdefault(string, []).append(place)
    found = []
    for turn, at, result in zip(turns, places, results, strict=True):
        if result:
            at = at or _next_place(by_text.get(turn.text, []))
            found.append(_Found(turn.text, at, result))
    return found


def _next_place(places: list[Place]) -> tuple[Place, ...]:
    """The first of a text's places, passing over its other copies in the same object."""
    first = places[:1]
    places[:] = [p for p in places[1:] if p[:-1] != first[0][:-1] or isinstance(p[-1], int)]
    return tuple(first)


def _strings(value: Any, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(value, str):
        yield place, value
    elif isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _strings(inner, (*place, step))


def _to_rewrite(found: list[_Found]) -> list[_Found]:
    """Each once, though the paths of a tree share their start."""
    placed = (each for each in found if each.places and each.result.status != "skipped")
    return list({each.places: each for each in placed}.values())


def _is_row(found: list[_Found], log: Split) -> bool:
    """An example of a corpus is a row about its last turn."""
    if log.shape not in ("turns", "exchanges", "traces"):
        return True
    is_nested = any(len(place) > 1 for each in found[:1] for place in each.places)
    return len(_to_rewrite(found)) <= 1 and not (is_json(log) and is_nested)


def _add_columns(item: Item, found: list[_Found]) -> None:
    spoken = [each for each in found if each.result.status != "skipped"]
    for each in spoken[-1:] or found[:1]:
        item.added = _columns(each.rewrite, each.result.status, each.result.confidence)


def _columns(rewrite: str | None, status: str, confidence: float | None) -> Record:
    return {"rewrite": rewrite, "status": status, "confidence": confidence}


def _put_beside(item: Item, found: list[_Found]) -> None:
    placer = Placer(item.record)
    for each in _to_rewrite(found):
        placer.put_beside(each.places[0], each.rewrite)
        item.raw = None
        item.widened.add(str(each.places[0][0]))
    placer.close()


def _add_transcript(item: Item, found: list[_Found], log: Split) -> None:
    """The whole transcript again, with its rewrites in it."""
    for each in _to_rewrite(found)[:1]:
        _replace(copy := deepcopy(item), found, log)
        item.added = {"rewrite": first_at(copy.record, ".".join(map(str, each.places[0][:-1])))}


def _replace(item: Item, found: list[_Found], log: Split) -> None:
    placer = Placer(item.record, log.product, is_row=item.header is not None)
    for each in _to_rewrite(found):
        if each.result.rewrite is not None:
            placer.replace(each.places, each.text, each.result.edits, each.rewrite)
            item.raw = None
    placer.close()
