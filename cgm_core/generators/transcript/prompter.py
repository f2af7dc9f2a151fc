"""A dialogue as the lines of a transcript, which an instruction-tuned backbone already reads well.

Only the frame holds line breaks. A message's own are made spaces, so it cannot start a line.
"""

from functools import lru_cache
from itertools import accumulate
from typing import Any

from cgm_core.generators.cgm.codec import Codec
from cgm_core.generators.search.tokens import MAX_TEXT_TOKENS, Prompt, Segment
from cgm_core.text.window import shorten
from schemas import Example
from schemas.checkpoint import GeneratorShape
from schemas.errors import CheckpointError
from schemas.settings import Policy

INSTRUCTION = "Repeat the last message so that it stands alone."
SPEAKERS = {True: "User:", False: "Agent:"}
# The policy is named last, so that both policies share all that comes before.
CUES: dict[Policy | None, str] = {None: "In full:", "full": "In full:", "minimal": "Resolved:"}
# Far past any budget of tokens. Tokenizing takes over a hundred bytes a character.
MOST_CHARACTERS = 20_000
LONGEST_PROMPT = 2048

Part = tuple[tuple[int, ...], Segment]


class TranscriptPrompter(Codec):
    def __init__(self, tokenizer: Any, shape: GeneratorShape, context: int) -> None:
        super().__init__(tokenizer)
        self._shape = shape
        self._frame = lru_cache(self.encode_exactly)
        self._shortened = lru_cache(maxsize=8192)(self._shorten)
        if len(line_break := self.encode_exactly("\n")) != 1:
            raise CheckpointError("the transcript prompt needs a tokenizer with a line-break token")
        self.end_id = line_break[0]
        # The most tokens of a prompt and its output together.
        self.longest = min(context, LONGEST_PROMPT)

    def fit(self, example: Example) -> Example:
        """An utterance is cut alike for every turn, so the turns of a dialogue share a prefix."""
        if len(example.text) > MOST_CHARACTERS:
            return Example((), example.text)
        lines = zip(map(self._shortened, example.history), _speakers(example), strict=True)
        kept = [(said, own) for said, own in lines if said]
        room = self.longest - self._size(self.build(Example((), example.text)))
        sizes = [sum(len(ids) for ids, _ in self._utterance(own, said)) for said, own in kept]
        kept = kept[sum(size > room for size in accumulate(reversed(sizes))) :]
        return Example(tuple(s for s, _ in kept), example.text, tuple(o for _, o in kept))

    def takes(self, example: Example) -> bool:
        return len(example.text) <= MOST_CHARACTERS and self.fits(self.build(example))

    def fits(self, prompt: Prompt) -> bool:
        return len(prompt.text_ids) <= MAX_TEXT_TOKENS and self._size(prompt) <= self.longest

    def build(self, example: Example, policy: Policy | None = None) -> Prompt:
        parts = [(self._frame(INSTRUCTION), Segment.FRAME)]
        for utterance, own in zip(example.history, _speakers(example), strict=True):
            parts += self._utterance(own, utterance)
        parts += self._line(True, example.text, Segment.TEXT)
        parts += [((self.end_id, *self._frame(CUES[policy])), Segment.FRAME)]
        return Prompt(
            ids=tuple(token for ids, _ in parts for token in ids),
            segments=tuple(segment for ids, segment in parts for _ in ids),
            added_tokens=self._shape.added_tokens,
        )

    def _utterance(self, own: bool, utterance: str) -> list[Part]:
        messages = utterance.split("\n")
        return [part for one in messages for part in self._line(own, one, Segment.HISTORY)]

    def _line(self, own: bool, message: str, segment: Segment) -> list[Part]:
        speaker = (self.end_id, *self._frame(SPEAKERS[own]))
        return [(speaker, Segment.FRAME), (self.encode(message), segment)]

    def _shorten(self, utterance: str) -> str:
        utterance, budget = utterance[:MOST_CHARACTERS], self._shape.history_tokens
        if len(self.encode(utterance)) <= budget:
            return utterance
        return shorten(utterance, "", budget, lambda text: len(self.encode(text)))

    @staticmethod
    def _size(prompt: Prompt) -> int:
        return len(prompt.ids) + prompt.max_output + 1


def _speakers(example: Example) -> tuple[bool, ...]:
    """Where the speakers are not known they alternate, the other one last."""
    return example.own or tuple(back % 2 == 0 for back in range(len(example.history), 0, -1))
