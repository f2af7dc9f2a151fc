"""What was asked of the LLM, and how much more may be."""

from collections import Counter

from cgm_core.generators.llm.reply import Reply


class Ledger:
    """This one only counts. A run's also keeps the replies, so that none is paid for twice."""

    def __init__(self, most_turns: int | None) -> None:
        self._room = most_turns
        self.usage = Counter[str]()

    def find(self, key: str) -> Reply | None:
        """The reply that an earlier attempt got to this request."""
        return None

    def keep(self, key: str, reply: Reply) -> None:
        """Called as soon as a reply comes, on the thread that waited for it."""

    def admit(self, tokens: int) -> bool:
        """Whether one more request, of about so many tokens, may be sent. It is then counted."""
        if self._room is None:
            return True
        if self._room <= 0:
            self.usage.update(over_the_cap=1, tokens_over_the_cap=tokens)
            return False
        self._room -= 1
        return True

    def count(self, reply: Reply) -> None:
        self.usage.update(
            sent=1,
            declined=int(reply.text is None),
            prompt_tokens=reply.prompt_tokens,
            answer_tokens=reply.answer_tokens,
            estimated=int(reply.is_estimate),
        )
