"""Text as token ids and back, such that nothing a user types becomes a special token."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from cgm_core.generators.search.tokens import Prompt


class Codec:
    end_id: int  # the token that ends a rewrite

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        # An utterance is in the history of several turns.
        self.encode = lru_cache(maxsize=8192)(self._encode)
        self.spelling = cache(lambda token: self.decode_exactly([token]))

    def _encode(self, text: str) -> tuple[int, ...]:
        # The leading space gives a word the same token in the prompt and in the target.
        return self.encode_exactly(" " + " ".join(text.split()))

    def encode_exactly(self, text: str) -> tuple[int, ...]:
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        return tuple(self._tokenizer(text, **options)["input_ids"])

    def decode(self, ids: list[int]) -> str:
        return self.decode_exactly(ids).strip()

    def decode_exactly(self, ids: list[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self._tokenizer.decode(ids, **options))

    def target(self, prompt: Prompt, rewrite: str) -> tuple[int, ...]:
        return (*self.encode(rewrite), self.end_id)

    def output(self, prompt: Prompt, ids: Sequence[int]) -> str:
        return self.decode(list(ids))

    def is_visible(self, word: str) -> bool:
        """Whether the tokenizer can represent `word`."""
        return self.decode(list(self.encode(word))).casefold() == word.casefold()
