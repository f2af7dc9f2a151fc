"""A log's own records, in their own order, with the run's results in them."""

import re
from collections.abc import Iterator
from copy import deepcopy

from pipelines.readers.fields.paths import first_at
from pipelines.readers.records import BadRecord, Record
from pipelines.readers.split import Split
from pipelines.writers.index import Found, Index
from pipelines.writers.items import Item
from pipelines.writers.placing import Placer
from pipelines.writers.records_as_written import is_json, read_items

_OF_DIALOGUES = ("requests", "sharegpt", "openai", "camrest", "spans")


def holds_dialogues(log: Split) -> bool:
    return log.shape in _OF_DIALOGUES


def items_of(log: Split, index: Index, replace: bool) -> Iterator[Item]:
    has_columns = not (replace or holds_dialogues(log))
    for line, record, item in read_items(log):
        if isinstance(record, BadRecord) or index.is_rejected(log.path, line):
            item.added = _columns(None, "rejected", None) if has_columns else {}
        else:
            found = index.found_in(log, line, record)
            if replace:
                _replace(item, found, log)
            elif log.shape == "transcript" or any(map(_is_in_transcript, found)):
                _add_transcript(item, found, log)
            elif has_columns and _is_row(found, log):
                _add_columns(item, found)
            else:
                _put_beside(item, found)
        yield item


def _to_rewrite(found: list[Found]) -> list[Found]:
    """Each once, though the paths of a tree share their start."""
    placed = (each for each in found if each.places and each.result.status != "skipped")
    return list({each.places: each for each in placed}.values())


def _is_row(found: list[Found], log: Split) -> bool:
    """An example of a corpus is a row about its last turn."""
    if log.shape not in ("turns", "exchanges", "traces"):
        return True
    is_nested = any(len(place) > 1 for each in found[:1] for place in each.places)
    return len(_to_rewrite(found)) <= 1 and not (is_json(log) and is_nested)


def _add_columns(item: Item, found: list[Found]) -> None:
    spoken = [each for each in found if each.result.status != "skipped"]
    for each in spoken[-1:] or found[:1]:
        item.added = _columns(each.result.rewrite, each.result.status, each.result.confidence)


def _columns(rewrite: str | None, status: str, confidence: float | None) -> Record:
    return {"rewrite": rewrite, "status": status, "confidence": confidence}


def _put_beside(item: Item, found: list[Found]) -> None:
    placer = Placer(item.record)
    for each in _to_rewrite(found):
        placer.put_beside(each.places[0], each.result.rewrite)
        item.raw = None
        item.widened.add(str(each.places[0][0]))
    placer.close()


def _is_in_transcript(found: Found) -> bool:
    return any(re.fullmatch(r"\d+:\d+", str(place[-1])) for place in found.places)


def _add_transcript(item: Item, found: list[Found], log: Split) -> None:
    """The whole transcript again, with its rewrites in it."""
    for each in _to_rewrite(found)[:1]:
        _replace(copy := deepcopy(item), found, log)
        # Otherwise it is a list, with a turn in each item.
        place = each.places[0][: -1 if log.shape == "transcript" else 1]
        item.added = {"rewrite": first_at(copy.record, ".".join(map(str, place)))}


def _replace(item: Item, found: list[Found], log: Split) -> None:
    placer = Placer(item.record, log.product, is_row=item.header is not None)
    for each in _to_rewrite(found):
        if each.result.status == "rewritten":
            placer.replace(each.places, each.result.text, each.result.edits, each.result.rewrite)
            item.raw = None
    placer.close()
