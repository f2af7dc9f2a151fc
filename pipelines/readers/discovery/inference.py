"""What only a file's values can tell, inferred from a trial reading of its first records."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from cgm_core.messages.roles import KIND_KEYS
from pipelines.readers.fields import markup
from pipelines.readers.fields.message_reader import holds_speaker, saved_content
from pipelines.readers.fields.names import COLUMN_NAMES
from pipelines.readers.fields.paths import first_at, leaves
from pipelines.readers.fields.speakers import role_by_value
from pipelines.readers.fields.times import evident_date_order, with_its_date
from pipelines.readers.fields.turn_maker import TurnMaker
from pipelines.readers.fields.values import is_nothing
from pipelines.readers.records import BadRecord, Record
from pipelines.readers.shapes import SHAPES
from pipelines.readers.shapes.columns import column_flag, keys_of
from pipelines.readers.split import Split
from schemas import Turn
from schemas.names import keys_named, names, plain, word

# For each path, its values in each dialogue.
Seen = dict[str, dict[str, list[object]]]

_MOST_TURNS = 1000
_MOST_STAFF = 20
_CUSTOMERS = frozenset(names("customer contact client visitor"))
_PRIVATE = names("private_note internal_note reasoning thinking")
_ADDRESSEE = re.compile(r"^to(role|type)?$|recipient|receiver|target|assign|next|previous")
_PERSON = re.compile("author|user|sender|speaker|from|name|agent|who|person|actor|role|by$")
# These may count seconds into a call, so they are taken only if their values are plainly dates.
_OTHER_TIMES = names(
    "request_time start_time created_date created_on date_created created_utc "
    "created_date_time sent_time inserted_at"
)
_LOOKS_SAVED = "the texts look like {}, and are kept so; try --text-format {}"
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d.*|1\d{9}(\d{3})?(\.\d+)?")


def with_inferred(split: Split, records: list[Record]) -> Split:
    """`split` has its shape and the columns that their names tell."""
    turns = _trial(split, records)
    texts = [turn.text for turn in turns if turn.text]
    if _are_saved_messages(split, texts):
        as_json = split.settings.model_copy(update={"text_format": "json"})
        return with_inferred(replace(split, settings=as_json), records)
    extras = [json.loads(turn.extra or "{}") for turn in turns]
    columns, settings = split.inferred.columns, split.settings
    if "timestamp" not in settings.column | columns and (key := _other_time(extras)):
        columns = columns | {"timestamp": key}
    time = (columns | settings.column).get("timestamp", "")
    times = (with_its_date(first_at(extra, time), extra) for extra in extras if time)
    seen: Seen = defaultdict(lambda: defaultdict(list))
    for turn, extra in zip(turns, extras, strict=True):
        for path, value in leaves(extra, depth=3) if turn.role == "user" and turn.text else ():
            if not is_nothing(value):
                seen[path][turn.dialogue_id].append(value)
    inferred = replace(
        split.inferred,
        columns=columns,
        role_paths=()
        if "answer" in columns
        else tuple(p for p in seen if _holds_roles(p, seen[p])),
        role_advice=_role_advice(seen) or split.inferred.role_advice,
        warnings=tuple(_warnings(split, texts, seen)),
    )
    order = settings.date_order or evident_date_order(times)
    return replace(
        split, inferred=inferred, settings=settings.model_copy(update={"date_order": order})
    )


def _trial(split: Split, records: list[Record]) -> list[Turn]:
    """With no role and no time read, the columns that might hold them are all in `extra`."""
    unread = {"column": split.settings.column | {"role": "", "timestamp": ""}}
    maker = TurnMaker(replace(split, settings=split.settings.model_copy(update=unread)))
    turns: list[Turn] = []
    for line, record in enumerate(records):
        with suppress(BadRecord):
            turns += SHAPES[split.shape].turns(record, line, maker)
        if len(turns) >= _MOST_TURNS:
            break
    return turns[:_MOST_TURNS]


def _other_time(extras: list[Record]) -> str | None:
    for key in keys_named(keys_of(extras), _OTHER_TIMES):
        values = [extra[key] for extra in extras if not is_nothing(extra.get(key))]
        if values and all(_PLAIN_TIME.fullmatch(str(value)) for value in values):
            return key
    return None


def _holds_roles(path: str, by_dialogue: dict[str, list[object]]) -> bool:
    """Both sides must speak in one dialogue: a call's `direction` is the same on all its turns."""
    if plain(path) in COLUMN_NAMES["role"] or _ADDRESSEE.search(plain(path)):
        return False
    roles = [[role_by_value(path, value) for value in values] for values in by_dialogue.values()]
    every = [role for each in roles for role in each]
    if len(every) == len(roles):
        roles = [every]
    return every.count(None) <= len(every) / 5 and any({"user", "assistant"} <= {*r} for r in roles)


def _are_saved_messages(split: Split, texts: list[str]) -> bool:
    """Rows with no role, each of which holds a message that has one."""
    has_roles = {"role", "answer"} & {*split.inferred.columns, *split.settings.column}
    is_open = texts and not (has_roles or split.settings.text_format)
    return bool(is_open) and all(holds_speaker(saved_content(text)) for text in texts)


def _warnings(split: Split, texts: list[str], seen: Seen) -> Iterator[str]:
    if len(texts) > 1 and not split.settings.text_format:
        if all(map(markup.is_document, texts)):
            yield _LOOKS_SAVED.format("HTML", "html")
        if all(saved_content(text) is not text for text in texts):
            yield _LOOKS_SAVED.format("JSON", "json")
    columns = (path for path in seen if "." not in path and not split.settings.not_speech)
    for key in keys_named(columns, KIND_KEYS):
        kinds = (kind for values in seen[key].values() for kind in values)
        if private := next((kind for kind in kinds if word(kind) in _PRIVATE), None):
            flag = "--not-speech " + shlex.quote(f"{key}={private}")
            yield f"a {private!r} with a role is read as speech; if it is none, try {flag}"
    # Some help desks call their agents users.
    spoken = ({word(v) for v in values} for path in seen.values() for values in path.values())
    is_mapped = (
        "user" in map(plain, split.settings.role)
        or "role" in split.product.columns
        or split.settings.column.get("role") == ""
    )
    if not is_mapped and any("user" in said and said & _CUSTOMERS for said in spoken):
        yield (
            "a dialogue has both a `user` and a customer, and both are read as users; "
            "pass --role user=assistant if the `user` is staff, or else --role user=user"
        )


def _role_advice(seen: Seen) -> str | None:
    """The likely columns change within a dialogue, but have few values in it."""
    ranks = {}
    for path, by_dialogue in seen.items():
        dialogues = [list(map(str, values)) for values in by_dialogue.values()]
        counts = [len(set(values)) for values in dialogues]
        is_named = bool(_PERSON.search(plain(path)))
        repeats = any(1 < len(set(values)) < len(values) for values in dialogues)
        is_short = all(len(value) <= 60 for values in dialogues for value in values)
        is_role = all(role_by_value(path, value) for values in dialogues for value in values)
        if is_short and (is_role or (max(counts) > 1 and (is_named or repeats))):
            ranks[path] = (max(counts) == 1, not is_named, not repeats, max(counts))
    if not (likely := sorted(ranks, key=ranks.__getitem__)[:3]):
        return None
    dialogues = [list(map(str, values)) for values in seen[likely[0]].values()]
    # Customers open dialogues, and staff answer in many.
    openers = {values[0] for values in dialogues}
    staff = dict.fromkeys(value for values in dialogues for value in values if value not in openers)
    flags = [column_flag("role", likely[0])]
    if 0 < len(staff) <= _MOST_STAFF:
        flags += ["--role " + shlex.quote(f"{name}=assistant") for name in staff]
        flags += ["--role '*=user'"]
    return f"the speaker may be in {', '.join(map(repr, likely))}: try {' '.join(flags)}"
