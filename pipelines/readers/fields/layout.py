"""Which keys of a record hold which fields. Records with the same keys have the same layout."""

from collections.abc import Iterable
from typing import NamedTuple

from cgm_core.messages.roles import KIND_KEYS
from pipelines.readers.fields.names import COLUMN_NAMES, find_columns, find_exchange
from pipelines.readers.settings import FieldName
from pipelines.readers.split import Split
from schemas.names import keys_named, names, plain

# Keys under which a message may lie, beside those that are named for a text.
WRAPPERS = names("data kwargs payload event item")


class Layout(NamedTuple):
    columns: list[tuple[FieldName, str]]
    paths: list[tuple[FieldName, str]]
    others: list[str]  # the keys that are not in `columns`
    texts: list[str]  # the likeliest first, as are the next three
    roles: list[str]
    kinds: list[str]
    wrappers: list[str]
    text_path: str | None
    answer: str | None  # a key or a path


def lay_out(
    split: Split, keys: tuple[str, ...], fields: Iterable[FieldName], is_inner: bool = False
) -> Layout:
    """The user's name for the text is that of a record's own key, and not of one further in."""
    chosen = {f: name for f, name in split.settings.column.items() if f != "text" or not is_inner}
    known = split.inferred.columns | chosen
    columns = find_columns(keys, known, fields)
    paths = [(f, known[f]) for f in fields if f not in columns and _is_path(known.get(f))]
    if "dialogue_id" in fields and "dialogue_id" not in columns | dict(paths):
        # Files are joined, so one record may call it something else than the first ones did.
        usual = chosen.copy()
        usual["messages"] = known.get("messages", "")
        columns |= find_columns(keys, usual, ["dialogue_id"])
    others = [key for key in keys if key not in columns.values()]

    def candidates(field: FieldName) -> list[str]:
        taken = {plain(name) for other, name in chosen.items() if other != field}
        first = list(find_columns(others, known, [field]).values())
        usual = [] if field in chosen else keys_named(others, COLUMN_NAMES[field])
        return first + [key for key in usual if key not in first and plain(key) not in taken]

    # A request's answer lies beside its list of messages, and not in each of them.
    has_answer = not is_inner and split.shape != "requests"
    texts, answer = candidates("text"), known.get("answer") if has_answer else None
    if answer is None and not is_inner and not texts and (exchange := find_exchange(others)):
        texts, answer = [exchange[0]], exchange[1]
    text_path = known.get("text") if not texts and not is_inner else None
    return Layout(
        columns=list(columns.items()),
        paths=paths,
        others=others,
        texts=texts,
        roles=candidates("role"),
        kinds=keys_named(keys, KIND_KEYS),
        wrappers=[] if "text" in chosen else keys_named(others, WRAPPERS),
        text_path=text_path if _is_path(text_path) else None,
        answer=answer or None,
    )


def _is_path(name: str | None) -> bool:
    return bool(name) and any(mark in str(name) for mark in ".[")
