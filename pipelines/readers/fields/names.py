"""Finding columns by their names. Those of a turn's own fields are in `schemas.names`."""

from collections.abc import Iterable, Mapping
from typing import cast

from pipelines.readers.settings import FieldName
from schemas.names import TURN_COLUMNS, keys_named, names, plain

# Where a log has two of a field's names, the earlier one wins.
_COLUMNS = {
    "messages": "messages conversations conversation turns dialogue dialog utterances chat",
    "answer": "answer response reply bot_response bot_reply bot_message bot_answer ai_response "
    "ai_message assistant_response assistant_message assistant_reply agent_response agent_reply "
    "agent_message model_response response_text answer_text completion",
    "message_id": "message_id tweet_id msg_id comment_id post_id node_id uuid id_str id",
    "parent_id": "parent_message_id parent_message_uuid parent_id parent_uuid parent "
    "previous_response_id in_response_to_tweet_id in_reply_to_status_id in_reply_to_tweet_id "
    "in_reply_to_id in_reply_to in_response_to reply_to_message_id reply_to_id reply_to",
}


COLUMN_NAMES = {
    cast(FieldName, field): names(spaced) for field, spaced in (TURN_COLUMNS | _COLUMNS).items()
}
# These are a question and its answer only as a pair, in a record with no other text.
TYPED = names(
    "question query user_query user_question user_message user_input user_text user_utterance "
    "user_prompt customer_message query_text question_text input_text"
)
PROMPTS = names("prompt input instruction request")  # which may also hold a whole request
SENDERS = names("human user customer")  # which may also say who sent a request
QUESTIONS = (*TYPED, *PROMPTS, *SENDERS, "q")
ANSWERS = COLUMN_NAMES["answer"] + names("output output_text assistant bot ai agent a")


def find_columns(
    keys: Iterable[str], chosen: Mapping[FieldName, str], fields: Iterable[FieldName]
) -> dict[FieldName, str]:
    """Which of `keys` holds each field: the one `chosen` for it, else one with a usual name."""
    exact = list(keys)
    by_name = {plain(key): key for key in reversed(exact)}
    taken = set(map(plain, chosen.values()))
    found: dict[FieldName, str] = {}
    for field in fields:
        if field not in chosen:
            usual = [name for name in COLUMN_NAMES[field] if name in by_name and name not in taken]
            if usual:
                found[field] = field if field in exact else by_name[usual[0]]
        elif (name := chosen[field]) and plain(name) in by_name:
            found[field] = name if name in exact else by_name[plain(name)]
    return found


def find_exchange(keys: Iterable[str]) -> tuple[str, str] | None:
    """The keys of a question and its answer."""
    keys = list(keys)
    questions, answers = keys_named(keys, QUESTIONS), keys_named(keys, ANSWERS)
    if questions and answers and not keys_named(keys, COLUMN_NAMES["text"]):
        return questions[0], answers[0]
    return None
