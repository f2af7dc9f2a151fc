"""What logs and programs call a turn's fields, and the four roles."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from schemas.records import Role

# Where a log has two of a field's names, the earlier one wins.
TURN_COLUMNS = {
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
}
_ROLES: dict[Role, str] = {
    "user": "user usr human customer client caller visitor guest end_user prompter contact lead "
    "requester human_message",
    "assistant": "assistant agent bot chatbot gpt chatgpt ai model bard bing claude operator "
    "support advisor rep representative sys admin teammate team staff supervisor custom_bot "
    "virtual_agent automated_agent human_agent live_agent ai_message ai_message_chunk",
    "system": "system developer system_message",
    "tool": "tool function function_call function_response observation ipython tool_message "
    "function_message",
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


def keys_named(keys: Iterable[str], wanted: Iterable[str]) -> list[str]:
    """Those of `keys` that have one of the plain names `wanted`, in the order of these."""
    by_name = {plain(key): key for key in reversed(list(keys))}
    return [by_name[name] for name in wanted if name in by_name]


ROLE_NAMES = {name: role for role, spaced in _ROLES.items() for name in names(spaced)}
