"""The body of a chat completion, in each of the shapes that servers give it."""

from typing import Any

from pydantic import BaseModel


class _Part(BaseModel):
    type: str = "text"
    text: str | None = None


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None
    error: Any = None


class _Details(BaseModel):
    reasoning_tokens: int | None = None


class Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    completion_tokens_details: _Details | None = None


class Completion(BaseModel):
    choices: list[_Choice] | None = None
    usage: Usage | None = None
    error: Any = None

    @property
    def failure(self) -> Any:
        """The error of a server that had already sent status 200 when its model failed."""
        unexplained = "the model failed" if self._finish_reason == "error" else None
        return self.error or self._choice.error or unexplained

    @property
    def text(self) -> str:
        content = self._message.content
        if isinstance(content, list):
            return "".join(part.text or "" for part in content if part.type == "text")
        return content or ""

    @property
    def is_cut_off(self) -> bool:
        return self._finish_reason in ("length", "max_tokens", "model_length")

    @property
    def is_filtered(self) -> bool:
        """Gemini adds its reason after `content_filter`, or leaves out the message."""
        if self._finish_reason.startswith("content_filter") or self._message.refusal:
            return True
        return self._choice.message is None and not self.is_cut_off

    @property
    def has_reasoning(self) -> bool:
        """Whether the model reasoned in a field or a part that is apart from its answer."""
        message, details = self._message, self.usage and self.usage.completion_tokens_details
        parts = message.content if isinstance(message.content, list) else []
        return bool(
            message.reasoning
            or message.reasoning_content
            or (details and details.reasoning_tokens)
            or any(part.type == "thinking" for part in parts)
        )

    @property
    def _choice(self) -> _Choice:
        return self.choices[0] if self.choices else _Choice()

    @property
    def _message(self) -> _Message:
        return self._choice.message or _Message()

    @property
    def _finish_reason(self) -> str:
        return (self._choice.finish_reason or "").lower()
