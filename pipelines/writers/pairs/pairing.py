"""Each user turn with the answer that it got."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from itertools import pairwise

from pipelines.run.parts import by_dialogue
from pipelines.writers.items import Item
from pipelines.writers.pairs.history import History
from pipelines.writers.pairs.selection import Cause, cause_to_leave_out
from schemas import Rewrite


class Pairs:
    """Makes the records, and counts the user turns that it leaves out."""

    def __init__(self, min_confidence: float, max_need: float, *, is_bare: bool) -> None:
        self.left_out: Counter[Cause] = Counter()
        self._limits = {"min_confidence": min_confidence, "max_need": max_need}
        self._is_bare = is_bare
        self._written: set[bytes] = set()

    def items(self, parts: Iterable[list[Rewrite]]) -> Iterator[Item]:
        for part in parts:
            for turns in by_dialogue(part):
                yield from self._of_dialogue(turns)

    def _of_dialogue(self, turns: Sequence[Rewrite]) -> Iterator[Item]:
        history = History()
        asked = [at for at, turn in enumerate(turns) if turn.role == "user" and turn.text.strip()]
        history.add(turns[: asked[0]] if asked else ())
        for start, end in pairwise([*asked, len(turns)]):
            turn, answer = turns[start], _answer(turns[start + 1 : end])
            cause = cause_to_leave_out(turn, answer, history, **self._limits)
            if cause := cause or self._as_duplicate(turn, answer):
                self.left_out[cause] += 1
            else:
                yield self._item(turn, answer)
            history.add(turns[start:end])

    def _as_duplicate(self, turn: Rewrite, answer: str) -> Cause | None:
        """The paths of a tree each have a copy of the turns that they share."""
        pair = json.dumps([turn.source_file, turn.source_line, turn.rewrite, answer])
        key = blake2b(pair.encode(), digest_size=8).digest()
        if key in self._written:
            return "duplicate"
        self._written.add(key)
        return None

    def _item(self, turn: Rewrite, answer: str) -> Item:
        messages = [
            {"role": "user", "content": turn.rewrite},
            {"role": "assistant", "content": answer},
        ]
        about = {name: getattr(turn, name) for name in ("dialogue_id", "turn_index", "status")}
        return Item({"messages": messages} | ({} if self._is_bare else about))


def _answer(later: Sequence[Rewrite]) -> str:
    """The last run of the assistant's messages. What it says while calling a tool is not one."""
    spoken: list[str] = []
    is_after_tool = False
    for turn in later:
        if turn.role == "tool" or _calls_a_tool(turn):
            is_after_tool = True
        elif turn.role == "assistant" and turn.text.strip():
            if is_after_tool:
                spoken, is_after_tool = [], False
            spoken.append(turn.text)
    return "\n\n".join(spoken)


def _calls_a_tool(turn: Rewrite) -> bool:
    extra = json.loads(turn.extra or "{}")
    parts = extra["content"] if isinstance(extra.get("content"), list) else []
    return bool(extra.get("tool_calls") or extra.get("function_call")) or any(
        isinstance(part, dict) and part.get("type") == "tool_use" for part in parts
    )
