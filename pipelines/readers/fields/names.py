"""The names that logs use for columns and speakers."""

import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

from pipelines.readers.settings import FieldName
from schemas.roles import ROLE_NAMES as USUAL_ROLES

# Where a log has two of a field's names, the earlier one wins.
_COLUMNS: dict[FieldName, str] = {
    "dialogue_id": "dialogue_id dialog_id conversation_id conv_id convo_id chat_id thread_id "
    "session_id dial_id ticket_id call_id case_id conversation dialogue dialog session thread "
    "conversation_uuid conversation_sid conversation_name message_tree_id initial_contact_id "
    "thread_ts",
    "text": "text utterance message content message_text message_body body msg value transcript "
    "message_content plain_body body_text html_body body_html full_text parts",
    "turn_index": "turn_index turn_idx turn_number turn_no turn_num turn message_index "
    "utterance_index utterance_idx turn_id sequence seq position",
    "role": "role speaker_role author_role sender_role speaker_type sender_type author_type "
    "speaker sender author from participant participant_role participant_type from_role from_type",
    "timestamp": "timestamp created_at sent_at datetime create_time created time_sent ts time date",
    "reference": "reference",
    "utterance_type": "utterance_type",
    "domain": "domain",
    "messages": "messages conversations conversation turns dialogue dialog utterances chat",
    "answer": "answer response reply bot_response bot_reply bot_message bot_answer ai_response "
    "ai_message assistant_response assistant_message assistant_reply agent_response agent_reply "
    "agent_message model_response response_text answer_text completion",
    "message_id": "message_id tweet_id msg_id comment_id post_id node_id uuid id_str id",
    "parent_id": "parent_message_id parent_message_uuid parent_id parent_uuid parent "
    "previous_response_id in_response_to_tweet_id in_reply_to_status_id in_reply_to_tweet_id "
    "in_reply_to_id in_reply_to in_response_to reply_to_message_id reply_to_id reply_to",
}


@lru_cache(4096)
def plain(name: str) -> str:
    """`Conversation ID`, `conversationId` and `conversation_id` are one name."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


def names(spaced: str) -> tuple[str, ...]:
    return tuple(map(plain, spaced.split()))


def word(value: object) -> str:
    """A short string as a plain name, and anything else as none."""
    return plain(value) if isinstance(value, str) and len(value) <= 100 else ""


COLUMN_NAMES = {field: names(spaced) for field, spaced in _COLUMNS.items()}
ROLE_NAMES = {plain(name): role for name, role in USUAL_ROLES.items()}
# These are a question and its answer only as a pair, in a record with no other text.
QUESTIONS = names(
    "question query user_query user_question user_message user_input user_text user_utterance "
    "user_prompt customer_message query_text question_text input_text prompt input instruction "
    "request human user customer q"
)
ANSWERS = COLUMN_NAMES["answer"] + names("output output_text assistant bot ai agent a")


def keys_named(keys: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """Those of `keys` that have one of the plain names `wanted`, in the order of these."""
    by_name = {plain(key): key for key in reversed(list(keys))}
    return [by_name[name] for name in wanted if name in by_name]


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
