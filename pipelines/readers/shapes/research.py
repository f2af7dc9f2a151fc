"""The rewriting corpora as their authors publish them.

Except in CamRest676, a record is one example. It becomes a dialogue of its own in which only the
last turn has a reference, so that its history is context and is never scored.
"""

from collections.abc import Callable
from typing import Any

from pipelines.readers import limits
from pipelines.readers.fields.names import find_columns
from pipelines.readers.fields.turn_maker import TurnMaker, Values
from pipelines.readers.fields.values import as_label, as_text
from pipelines.readers.records import BadRecord, Record, unnumbered
from pipelines.readers.settings import ReadSettings
from schemas import Turn

_CGM_PADDING = "@@"
_CGM_TAGS = {"c": "anaphora", "e": "ellipsis", "n": "others"}
_CAMREST_FORMS = {"transcript_with_ellipsis": "ellipsis", "transcript_with_coreference": "anaphora"}


def has(*keys: str) -> Callable[[Record, ReadSettings], bool]:
    """A test for a corpus's keys, which an ordinary log may happen to have too."""

    def fits(record: Record, settings: ReadSettings) -> bool:
        is_log = find_columns(record.keys() - set(keys), settings.column, ["text", "messages"])
        return all(key in record for key in keys) and not is_log

    return fits


def is_rewrite_corpus(record: Record, settings: ReadSettings) -> bool:
    return record.keys() == {"context", "utterance", "rewrite"}


def rewrite_corpus_turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    (history, text, reference), extra = _take(record, "context", "utterance", "rewrite")
    return example(history, {"text": text, "reference": reference}, extra, line, maker)


def cgm_turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    (source, target), extra = _take(record, "source", "target")
    *history, text = _cgm_utterances(source) or [""]
    values: Values = {"text": text, "reference": target}
    if (tag := as_label(extra.get("tag"), "tag")) in _CGM_TAGS:
        values["utterance_type"] = _CGM_TAGS[tag]
    return example(history, values, extra, line, maker)


def cgm_switch_turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    (before, text, reference), extra = _take(record, "sub_input", "input", "gen_label")
    values: Values = {"text": text, "reference": reference}
    return example(_cgm_utterances(before), values, extra, line, maker)


def canard_turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    (history, text, reference), extra = _take(record, "History", "Question", "Rewrite")
    if isinstance(history, list) and history:
        # The article's and the section's titles open the dialogue as one turn.
        history = [" - ".join(as_text(title, "title") for title in history[:2]), *history[2:]]
    return example(history, {"text": text, "reference": reference}, extra, line, maker)


def camrest_turns(record: Record, line: int, maker: TurnMaker) -> list[Turn]:
    (exchanges,), about = _take(record, "dial")
    if not isinstance(exchanges, list) or not exchanges:
        raise BadRecord("no messages")
    dialogue_id = as_label(about.pop("dialogue_id", None), "id") or maker.id_at(line)
    turns: list[Turn] = []
    for exchange in exchanges:
        (user, system), _ = _take(exchange, "usr", "sys")
        values, extra = _camrest_user(user, maker.settings)
        turns.append(maker.turn(dialogue_id, unnumbered(len(turns)), line, values, extra | about))
        (reply,), extra = _take(system, "sent")
        values = {"role": "assistant", "text": reply}
        turns.append(maker.turn(dialogue_id, unnumbered(len(turns)), line, values, extra))
        about = {}
    return turns


def _camrest_user(user: Any, settings: ReadSettings) -> tuple[Values, Record]:
    """The text is an incomplete form where the corpus has one, as the literature evaluates."""
    (_, reference), _ = _take(user, "transcript", "transcript_complete")
    forms = [settings.column["text"]] if "text" in settings.column else _CAMREST_FORMS
    form = next((name for name in forms if as_label(user.get(name), name)), "transcript")
    kind = _CAMREST_FORMS.get(form, "others" if user[form] == reference else None)
    extra = {key: value for key, value in user.items() if key not in (form, "transcript_complete")}
    return {"text": user[form], "reference": reference, "utterance_type": kind}, extra


def _take(record: Any, *keys: str) -> tuple[list[Any], Record]:
    for key in keys:
        if not isinstance(record, dict) or key not in record:
            raise BadRecord(f"no {key} field")
    return [record[key] for key in keys], {k: v for k, v in record.items() if k not in keys}


def _cgm_utterances(joined: object) -> list[str]:
    text = as_text(joined, "source")
    # Where the separator is spaced, a bare dollar sign is a price.
    parts = [part.strip() for part in text.split(" $ " if " $ " in text else "$")]
    return [part for part in parts if part != _CGM_PADDING]


def example(history: Any, last: Values, extra: Record, line: int, maker: TurnMaker) -> list[Turn]:
    """A dialogue of its own: the `history` as context, and `last` as the user's turn."""
    if not isinstance(history, list):
        raise BadRecord("the history is not a list")
    if len(history) >= limits.MAX_DIALOGUE_TURNS:
        raise BadRecord(limits.TOO_MANY_TURNS)
    dialogue_id = maker.id_at(line)
    turns = []
    for index, text in enumerate(history):
        # Speakers alternate, counting back from the user's last turn.
        role = "assistant" if (len(history) - index) % 2 else "user"
        turns.append(maker.turn(dialogue_id, index, line, {"role": role, "text": text}, {}))
    return [*turns, maker.turn(dialogue_id, len(history), line, last, extra)]
