"""Stops a run in which nearly none of the LLM's replies can be used."""

from collections import Counter, deque

from cgm_core.generators.llm.reply import Reply
from schemas.errors import ModelError

REPLIES_WATCHED = 100
FEWEST_TO_JUDGE = 10
SHARE_THAT_STOPS = 0.9

MORE_ROOM = """if it reasons first, give it more room: --llm-options '{"max_tokens": 16000}'"""
_CAUSES = {
    "cut off": f"ran out of tokens before the answer's end; {MORE_ROOM}",
    "empty": "were empty; check the model's chat template, or give another --llm-model",
    "unreadable": "were not edits that fit the turn; ask for plain text with "
    """--llm-options '{"response_format": null}'""",
}


class WasteWatch:
    def __init__(self, model: str) -> None:
        self._model = model
        self._flaws = deque[str | None](maxlen=REPLIES_WATCHED)

    def note(self, reply: Reply) -> None:
        """Raises `ModelError` if this reply is of no use, and nearly all before it were too."""
        flaw = "declined" if reply.text is None else reply.flaw
        self._flaws.append(flaw)
        if not flaw or len(self._flaws) < FEWEST_TO_JUDGE:
            return
        flaws = Counter(filter(None, self._flaws))
        if flaws.total() < SHARE_THAT_STOPS * len(self._flaws):
            return
        [(commonest, n)] = flaws.most_common(1)
        cause = (
            _CAUSES.get(commonest) or f"were declined: {reply.why_declined or 'no reason given'}"
        )
        raise ModelError(
            f"{flaws.total()} of the last {len(self._flaws)} replies of {self._model} could not be "
            f"used, so no more is sent: {n} {cause}"
        )
