"""The names that logs use for columns and speakers."""

import unicodedata
from collections.abc import Iterable, Mapping

from pipelines.readers.settings import FieldName
from schemas.records import Role

# Where a log has two of a field's names, the earlier one wins.
_COLUMNS: dict[FieldName, str] = {
    "dialogue_id": "dialogue_id dialog_id conversation_id conv_id convo_id chat_id thread_id "
    "session_id dial_id ticket_id call_id case_id conversation dialogue dialog session thread",
    "text": "text utterance message content message_text message_body body msg value transcript",
    "turn_index": "turn_index turn_idx turn_number turn_no turn_num turn message_index "
    "utterance_index utterance_idx turn_id sequence seq position",
    "role": "role speaker_role author_role sender_role speaker_type sender_type author_type "
    "speaker sender author from participant",
    "timestamp": "timestamp created_at sent_at datetime create_time created time_sent ts time date",
    "reference": "reference",
    "utterance_type": "utterance_type",
    "domain": "domain",
    "messages": "messages conversations conversation turns dialogue dialog utterances chat",
}
_ROLES: dict[Role, str] = {
    "user": "user usr human customer client caller visitor guest end_user prompter",
    "assistant": "assistant agent bot chatbot gpt chatgpt ai model bard bing claude operator "
    "support advisor rep representative sys",
    "system": "system developer",
    "tool": "tool function function_call function_response observation ipython",
}


def plain(name: str) -> str:
    """`Conversation ID`, `conversationId` and `conversation_id` are one name."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


COLUMN_NAMES = {field: tuple(map(plain, names.split())) for field, names in _COLUMNS.items()}
ROLE_NAMES = {plain(name): role for role, names in _ROLES.items() for name in names.split()}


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
            names = [name for name in COLUMN_NAMES[field] if name in by_name and name not in taken]
            if names:
                found[field] = field if field in exact else by_name[names[0]]
        elif (name := chosen[field]) and plain(name) in by_name:
            found[field] = name if name in exact else by_name[plain(name)]
    return found
