"""Prompts, built from token ids so that nothing a user types can act as a delimiter."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from cgm_core.generators.cgm.codec import Codec
from cgm_core.generators.search.tokens import MAX_TEXT_TOKENS, Prompt, Segment
from cgm_core.text.window import fit_history, share_history
from schemas import Example
from schemas.checkpoint import GeneratorShape, PromptStyle
from schemas.settings import Policy


class Marker(IntEnum):
    """Tokens past the end of the vocabulary, which no text encodes to."""

    SEPARATOR = 0
    NO_HISTORY = 1
    START = 2


# A marker's embedding starts from that of its spelling in the paper.
SPELLINGS = {Marker.SEPARATOR: ";", Marker.NO_HISTORY: "@@", Marker.START: "="}


Frame = tuple[Marker | str, ...]


@dataclass(frozen=True)
class Layout:
    opening: Frame = ()
    between: Frame = (Marker.SEPARATOR,)
    no_history: Frame = (Marker.NO_HISTORY,)
    before_text: Frame = (Marker.SEPARATOR,)
    closing: Frame = ()


LAYOUTS: dict[PromptStyle, Layout] = {
    "delimited": Layout(),
    "plain": Layout(between=(), no_history=(), before_text=()),
    "sep-twice": Layout(before_text=(Marker.SEPARATOR, Marker.SEPARATOR)),
    "hard-a": Layout(opening=("Reference:",), before_text=("Prompt:",), closing=("Generate:",)),
    "hard-b": Layout(opening=("Reference:",), before_text=("Prompt:",)),
}


# The minimal policy has no word, so a model that knew it alone can go on to learn the other.
POLICY_WORDS: dict[Policy | None, Frame] = {None: (), "minimal": (), "full": ("fully",)}


class Prompter(Codec):
    """The paper's prompts."""

    def __init__(self, tokenizer: Any, shape: GeneratorShape, vocabulary: int, context: int):
        super().__init__(tokenizer)
        self._layout = LAYOUTS[shape.prompt]
        self._shape = shape
        self._first_marker = vocabulary
        # The most tokens of a prompt and its output together.
        self.longest = min(
            context, 2 * (shape.history_tokens + MAX_TEXT_TOKENS + shape.added_tokens)
        )
        self.end_id = tokenizer.eos_token_id

    def fit(self, example: Example) -> Example:
        fit = share_history if self._shape.focus else fit_history
        return fit(example, self._shape.history_tokens, lambda text: len(self.encode(text)))

    def fits(self, prompt: Prompt) -> bool:
        """Whether the text is short enough to be rewritten whole."""
        total = len(prompt.ids) + prompt.max_output
        return len(prompt.text_ids) <= MAX_TEXT_TOKENS and total <= self.longest

    def build(self, example: Example, policy: Policy | None = None) -> Prompt:
        """`R1;R2;P`, or `@@;P` without history, and then the marker that starts the rewrite."""
        layout = self._layout
        # A model parks spare attention on the first position, so no word is put there.
        parts = [((self.end_id,), Segment.FRAME), self._frame(layout.opening)]
        for index, utterance in enumerate(example.history):
            parts += [self._frame(layout.between if index else ())]
            parts += [(self.encode(utterance), Segment.HISTORY)]
        parts += [
            self._frame(() if example.history else layout.no_history),
            self._frame(layout.before_text),
            (self.encode(example.text), Segment.TEXT),
            self._frame((*layout.closing, *POLICY_WORDS[policy], Marker.START)),
        ]
        return Prompt(
            ids=tuple(i for ids, _ in parts for i in ids),
            segments=tuple(segment for ids, segment in parts for _ in ids),
            added_tokens=self._shape.added_tokens,
        )

    def _frame(self, frame: Frame) -> tuple[tuple[int, ...], Segment]:
        ids: list[int] = []
        for item in frame:
            ids += self.encode(item) if isinstance(item, str) else [self._first_marker + item]
        return tuple(ids), Segment.FRAME
