"""The prompts and outputs of `benchmarks.offline`, as token ids, and a search steered to them.

python -m benchmarks.recording

makes the file again from data/, with SmolLM2's tokenizer. The outputs are the references.
"""

import gzip
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from os.path import commonprefix
from pathlib import Path
from random import Random
from typing import Self

from benchmarks.decoding import follow_ups
from cgm_core.checkpoint.backbones import describe, load_tokenizer
from cgm_core.generators.cgm.edit_decoder import TOKENS_CONSIDERED
from cgm_core.generators.cgm.edit_search import EditSearch, Key, NextToken, token_keys
from cgm_core.generators.search.tokens import Prompt, Segment
from cgm_core.generators.transcript.prompter import LONGEST_PROMPT, TranscriptPrompter
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.training.data.samples import as_read
from cgm_core.training.start import USUAL_INSIST_BELOW, USUAL_LANGUAGE_MODEL
from pipelines.readers import read_dialogues
from schemas.checkpoint import CheckpointConfig, GeneratorConfig

FILE = Path(__file__).with_name("recording.json.gz")
SOURCES = ["support/*.train.jsonl", "assistant/*.train.jsonl"]
SHAPE = {
    "prompt": "transcript",
    "focus": True,
    "window": 6,
    "window_step": 10,
    "history_tokens": 72,
    "added_tokens": 32,
}
TURNS = 4000
UNLIKELY = 1e-4

Output = tuple[int, ...]  # with the end token


@cache
def _odds_along(text: Output, wanted: Output) -> tuple[list[NextToken], NextToken]:
    """Before each wanted token, and after any other. The search weighs as many as a model gives."""

    def odds(*following: int) -> NextToken:
        top = list(dict.fromkeys([*following, *wanted, *text]))[:TOKENS_CONSIDERED]
        of_top, of_text = ([1.0 if t in following else UNLIKELY for t in s] for s in (top, text))
        return NextToken(top, of_top, of_text, UNLIKELY)

    return list(map(odds, wanted)), odds()


class SteeredSearch(EditSearch):
    """Sees the odds of a model that is sure of `wanted`, in place of those that it is given."""

    def __init__(self, prompt: Prompt, end_id: int, key: Key, wanted: Mapping[Prompt, Output]):
        super().__init__(prompt, end_id, key)
        self._wanted = wanted[prompt]
        self._odds, self._lost = _odds_along(self.text, self._wanted)

    def advance(self, drafts: Sequence[Sequence[int]], odds: object = None) -> None:
        steered = [
            self._distributions((*hypothesis.ids, *draft))[len(hypothesis.ids) :]
            for hypothesis, draft in zip(self.live, drafts, strict=True)
        ]
        super().advance(drafts, steered)

    def _distributions(self, ids: Output) -> list[NextToken]:
        """Before each of `ids`, and after them all."""
        right = self._odds[: len(commonprefix([ids, self._wanted])) + 1]
        return right + [self._lost] * (len(ids) + 1 - len(right))


@dataclass(frozen=True)
class Recording:
    """It stands in for the tokenizer too: a decoder asks only for `end_id` and `spelling`."""

    end_id: int
    spellings: Mapping[int, str]
    dialogues: Sequence[Mapping[Prompt, Output]]

    def spelling(self, token: int) -> str:
        return self.spellings[token]

    @classmethod
    def read(cls, path: Path = FILE) -> Self:
        saved = json.loads(gzip.decompress(path.read_bytes()))

        def prompt(ids: list[int], segments: list[int]) -> Prompt:
            parts = tuple(ids), tuple(map(Segment, segments)), saved["added_tokens"]
            return Prompt(*parts, insist_below=USUAL_INSIST_BELOW)

        dialogues = [
            {prompt(ids, segments): tuple(output) for ids, segments, output in turns}
            for turns in saved["dialogues"]
        ]
        return cls(saved["end_id"], dict(saved["spellings"]), dialogues)


def _is_reachable(prompt: Prompt, output: Output, prompter: TranscriptPrompter) -> bool:
    """The search makes a few short edits, and some references need more."""
    key = token_keys(prompter.end_id, prompter.spelling)
    search = SteeredSearch(prompt, prompter.end_id, key, {prompt: output})
    while search.live:
        search.advance([search.draft(hypothesis, 0) for hypothesis in search.live])
    return search.finished[0].ids == output and len(output) <= prompt.max_output


def _rewritten(config: CheckpointConfig, prompter: TranscriptPrompter, dialogue) -> Iterator[tuple]:
    """The turns that need a rewrite: the gate keeps most others from the generator."""
    for turn, focus, prompt in follow_ups(config, prompter, dialogue):
        if (pair := as_read(focus, turn.reference or "")) and (edits := find_edits(*pair)):
            output = prompter.target(prompt, apply_edits(focus.text, edits))
            if _is_reachable(prompt, output, prompter):
                yield prompt.ids, prompt.segments, output


def record(path: Path = FILE) -> None:
    shape = GeneratorConfig(backbone=describe(USUAL_LANGUAGE_MODEL), **SHAPE)
    prompter = TranscriptPrompter(load_tokenizer(shape.backbone), shape, LONGEST_PROMPT)
    data = Path(__file__).parents[1] / "data"
    dialogues, _ = read_dialogues([str(data / source) for source in SOURCES])
    recorded: list[list[tuple]] = []
    for dialogue in Random(0).sample(dialogues, len(dialogues)):
        if sum(map(len, recorded)) >= TURNS:
            break
        if turns := list(_rewritten(CheckpointConfig(generator=shape), prompter, dialogue)):
            recorded.append(turns)
    spelt = {
        token
        for turns in recorded
        for ids, segments, output in turns
        for token in (*Prompt(ids, segments, 0).text_ids, *output)
    }
    saved = {
        "end_id": prompter.end_id,
        "added_tokens": shape.added_tokens,
        "spellings": [(token, prompter.spelling(token)) for token in sorted(spelt)],
        "dialogues": recorded,
    }
    path.write_bytes(gzip.compress(json.dumps(saved, separators=(",", ":")).encode(), mtime=0))


if __name__ == "__main__":
    record()
