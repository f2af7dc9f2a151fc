"""The fields of a request that a server takes, and what to try when it does not take them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from cgm_core.generators.llm.answers import RESPONSE_FORMAT

TOKENS_BEYOND_THE_TURN = 128
TOKENS_TO_REASON = 4_000

_LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
# In the order in which they are tried. The first is the server's default.
_EFFORTS = (None, "none", "low")


@dataclass(frozen=True)
class Dialect:
    """A field in `options` is the user's: it is sent as given, and left out where it is None."""

    options: Mapping[str, Any]
    # Ollama ignores `max_completion_tokens` without an error, so the older name is tried first.
    limit_field: str = "max_tokens"
    takes_temperature: bool = True
    takes_schema: bool = True
    efforts_tried: int = 0
    reasons: bool = False

    @property
    def asks_for_edits(self) -> bool:
        return self.takes_schema and "response_format" not in self.options

    def fields(self, text: str) -> dict[str, Any]:
        """For a request to rewrite `text`. No token is shorter than a byte."""
        room = len(text.encode(errors="replace")) + TOKENS_BEYOND_THE_TURN
        fields = {
            "temperature": 0 if self.takes_temperature else None,
            "response_format": RESPONSE_FORMAT if self.takes_schema else None,
            "reasoning_effort": self._effort,
            self.limit_field: room + TOKENS_TO_REASON * self.reasons if self._sets_limit else None,
            **self.options,
        }
        return {name: value for name, value in fields.items() if value is not None}

    def after_refusal(self, explanation: str, may_guess: bool) -> Self | None:
        """Without the field that the server names first. None where there is nothing to change."""
        changes = {}
        if self._effort:
            changes["reasoning"] = replace(self, efforts_tried=self.efforts_tried + 1)
        if self.asks_for_edits:
            changes["response_format"] = changes["schema"] = replace(self, takes_schema=False)
        guess = next(iter(changes.values()), None) if may_guess else None
        if self.takes_temperature and "temperature" not in self.options:
            changes["temperature"] = replace(self, takes_temperature=False)
        if self._sets_limit and self.limit_field == "max_tokens":
            changes["max_tokens"] = replace(self, limit_field="max_completion_tokens")
        told = explanation.lower()
        named = [name for name in changes if name in told]
        return changes[min(named, key=told.index)] if named else guess

    def after_reasoning(self) -> Self | None:
        """Reasoning is turned off if it can be, and is otherwise given room."""
        if not self.efforts_tried and self.options.keys().isdisjoint(
            ("reasoning_effort", "reasoning")
        ):
            return replace(self, efforts_tried=1)
        return replace(self, reasons=True) if self._sets_limit and not self.reasons else None

    def in_plain_text(self) -> Self | None:
        return replace(self, takes_schema=False) if self.asks_for_edits else None

    @property
    def _effort(self) -> str | None:
        return _EFFORTS[self.efforts_tried] if self.efforts_tried < len(_EFFORTS) else None

    @property
    def _sets_limit(self) -> bool:
        return self.options.keys().isdisjoint(_LIMIT_FIELDS)
