"""What logs and programs call the four roles."""

from schemas.records import Role

_NAMES: dict[Role, str] = {
    "user": "user usr human customer client caller visitor guest end_user prompter contact lead "
    "requester human_message",
    "assistant": "assistant agent bot chatbot gpt chatgpt ai model bard bing claude operator "
    "support advisor rep representative sys admin teammate team staff supervisor custom_bot "
    "virtual_agent automated_agent human_agent live_agent ai_message ai_message_chunk",
    "system": "system developer system_message",
    "tool": "tool function function_call function_response observation ipython tool_message "
    "function_message",
}
ROLE_NAMES = {name: role for role, names in _NAMES.items() for name in names.split()}
