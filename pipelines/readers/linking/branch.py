"""A dialogue that grows by requests, at a cost that depends on the request alone."""

from collections.abc import Iterator, Sequence

from pipelines.readers.linking.links import Requested
from pipelines.readers.linking.sameness import Words, said, spoken, words
from schemas import Turn


class Request:
    """The turns of one record: what was sent, and the reply if it has one."""

    def __init__(self, turns: list[Turn]) -> None:
        self.turns = turns
        self.said = said(turns)
        self.sent = said(turn for turn in turns if not is_reply(turn))
        self.questions = [at for at, turn in enumerate(turns) if _is_question(turn)]
        self.asked = [turns[at].text.strip() for at in self.questions]


class Branch:
    """`dropped` counts the turns that it was given and does not hold."""

    def __init__(self, request: Request) -> None:
        self.turns: list[Turn] = []
        self.spoken: list[Turn] = []
        self.said: list[Words] = []
        self.asked: list[str] = []
        self.dropped = 0
        self.last: Request | None = request  # the request that may be tried again
        self.logged = {len(request.said)}  # where each of its requests ended, in `said`
        self._answers_from = 0
        self._prompts: set[str] = set()
        self._extend(request.turns)

    def add(self, request: Request, start: int = 0) -> None:
        """The request's turns from `start` on are new."""
        self.dropped += start
        self._extend(self._without_old_prompts(request.turns[start:]))
        self._note(request)

    def go_on(self, request: Request, shared: int) -> None:
        """Add what follows `shared` questions. A later reply to the last one wins."""
        start = request.questions[shared - 1] + 1
        new = self._without_old_prompts(request.turns[start:])
        old = self.turns[self._answers_from :]
        answers = next((at for at, turn in enumerate(new) if _is_question(turn)), len(new))
        if answers <= len(old) and said(new[:answers]) == said(old) != []:
            kept = answers  # A client may leave tool calls out of the history.
        else:
            pairs = enumerate(zip(old, new, strict=False))
            kept = next((at for at, (a, b) in pairs if words(a) != words(b)), len(old))
            if (kept := min(kept, len(new))) < answers:
                self._cut(self._answers_from + kept)
        self.dropped += start + kept
        self._extend(new[kept:])
        self._note(request)

    def repeats_in(self, request: Request) -> list[tuple[Turn, Turn]]:
        """The turns of the request that it was just given, each with the one that it holds."""
        if not (new := spoken(request.turns)):
            return []
        kept = set(map(id, self.spoken[-len(new) :]))
        if kept.isdisjoint(map(id, new)) and self.said[: len(new)] == request.said:
            return list(zip(new, self.spoken, strict=False))
        # From the end, and for each side apart: a client may cut the history or change replies.
        return [
            (turn, held)
            for role in ("user", "assistant")
            for turn, held in zip(_latest(new, role), _latest(self.spoken, role), strict=False)
            if id(turn) not in kept and words(turn) == words(held)
        ]

    def _note(self, request: Request) -> None:
        self.last = request
        self.logged.add(len(self.said))

    def _extend(self, turns: Sequence[Turn]) -> None:
        for turn in turns:
            self.turns.append(turn)
            if _is_question(turn):
                self.asked.append(turn.text.strip())
                self._answers_from = len(self.turns)
            elif turn.role == "system" and turn.text:
                self._prompts.add(turn.text)
        self.spoken += (new := spoken(turns))
        self.said += map(words, new)

    def _cut(self, length: int) -> None:
        removed = self.turns[length:]
        left = len(self.said) - len(spoken(removed))
        del self.turns[length:], self.spoken[left:], self.said[left:]
        self.dropped += len(removed)

    def _without_old_prompts(self, turns: list[Turn]) -> list[Turn]:
        new = [turn for turn in turns if turn.role != "system" or turn.text not in self._prompts]
        self.dropped += len(turns) - len(new)
        return new


def is_reply(turn: Turn) -> bool:
    return isinstance(turn, Requested) and turn.is_reply


def _latest(turns: Sequence[Turn], role: str) -> Iterator[Turn]:
    return (turn for turn in reversed(turns) if turn.role == role)


def _is_question(turn: Turn) -> bool:
    return turn.role == "user" and bool(turn.text.strip())
