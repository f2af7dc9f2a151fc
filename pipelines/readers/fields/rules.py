"""Rules about a record, such as `author_id public=false`: what marks a product or a note."""

from collections.abc import Iterable

from pipelines.readers.fields.paths import follow
from pipelines.readers.fields.values import TRUTH, is_nothing
from pipelines.readers.records import Record
from schemas.names import word


def meets(record: Record, conditions: Iterable[str]) -> bool:
    """Each condition is `path`, `path=this|that` or `path=*`, and `!` before one negates it."""
    for condition in conditions:
        path, _, wanted = condition.removeprefix("!").partition("=")
        holds = any(not wanted or _is_one_of(value, wanted) for _, value in follow(record, path))
        if holds == condition.startswith("!"):
            return False
    return True


def _is_one_of(value: object, wanted: str) -> bool:
    if wanted == "*":
        return not is_nothing(value)
    name = "" if isinstance(value, dict | list) else word(str(value))
    if wanted in ("true", "false"):
        return TRUTH.get(name) is TRUTH[wanted]
    return name in map(word, wanted.split("|"))
