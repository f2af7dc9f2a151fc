"""The verifier: a cross-encoder that gives the verdict which a reader would give on a rewrite."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple, get_args

import torch
from torch import Tensor, nn
from transformers import AutoModel

from cgm_core.checkpoint.adapters import add_adapter, merge_adapter
from cgm_core.checkpoint.backbones import load_backbone
from cgm_core.kernels.deberta import Layout, encode, is_deberta_v3
from cgm_core.kernels.int8 import quantise
from cgm_core.kernels.memory import discard
from cgm_core.kernels.precision import to_bf16_products
from cgm_core.kernels.tensors import joined
from cgm_core.verification.reading import Reader, Reading, TokenType
from schemas import Edit, Example
from schemas.checkpoint import VerifierConfig
from schemas.errors import CheckpointError
from schemas.verdicts import Verdict

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)  # the two sound ones come first
CPU_TURNS = 4
# A GPU pads each turn to the longest, and attention takes memory by the square of that.
GPU_TOKENS = 16384
NARROWERS = {"int8": quantise, "bf16": to_bf16_products}


class Score(NamedTuple):
    sound: float  # a logit
    completes_turn: float  # the chance that the rewrite also completes the turn, if it is sound


@dataclass(frozen=True)
class Lesson:
    reading: Reading
    verdicts: tuple[Verdict, ...]

    def __len__(self) -> int:
        return self.reading.size


class Verifier(nn.Module):
    def __init__(self, config: VerifierConfig) -> None:
        super().__init__()
        self.encoder, tokenizer = load_backbone(config.backbone, AutoModel)
        if not is_deberta_v3(self.encoder.config):
            raise CheckpointError(
                f"a verifier needs a DeBERTa-v3, and {config.backbone.name} is not"
            )
        add_adapter(self.encoder, config.lora_rank)
        self.reader = Reader(tokenizer, config)
        size = self.encoder.config.hidden_size
        self.types = nn.Parameter(torch.zeros(len(TokenType), size))
        self.classifier = nn.Linear(3 * size, len(VERDICTS))
        nn.init.zeros_(self.classifier.weight)

    def prepare(self, where: torch.device, precision: str) -> None:
        self.requires_grad_(False).eval()
        for layer in self.encoder.encoder.layer:
            merge_adapter(layer)
            if narrow := NARROWERS.get(precision):
                products = (one for one in layer.modules() if isinstance(one, nn.Linear))
                replaced = [one.weight.data for one in products]
                narrow(layer)
                # They lie in the mapped file, which the embeddings keep open.
                for weight in replaced:
                    discard(weight)
        self.to(where)

    def forward(self, readings: Sequence[Reading]) -> Tensor:
        """The logits [candidates, verdicts], from [CLS], the edits, and the whole candidate."""
        device = self.types.device
        passages = [one for reading in readings for one in (reading.premise, *reading.candidates)]
        ids = joined((one.ids for one in passages), device)
        types = joined((one.types for one in passages), device)
        embeddings = self.encoder.embeddings
        hidden = embeddings.LayerNorm(embeddings.word_embeddings(ids)) + self.types[types]
        hidden = encode(self.encoder.encoder, hidden, list(map(_layout, readings)))
        bags = list(_bags(readings))
        starts = joined([accumulate(map(len, bags[:-1]), initial=0)], device)
        pooled = nn.functional.embedding_bag(joined(bags, device), hidden, starts, mode="mean")
        features = pooled.view(-1, self.classifier.in_features)
        # Unscaled, one step of Adam on all its weights would move a logit by whole units.
        return self.classifier(features * (8 / self.classifier.in_features**0.5))

    def loss(self, batch: Sequence[Lesson]) -> Tensor:
        logits = self([lesson.reading for lesson in batch])
        labels = [VERDICTS.index(verdict) for lesson in batch for verdict in lesson.verdicts]
        return nn.functional.cross_entropy(logits, torch.tensor(labels, device=logits.device))

    @torch.inference_mode()
    def score(self, turns: Sequence[tuple[Example, Sequence[Sequence[Edit]]]]) -> list[list[Score]]:
        """For each turn, a score for each of its candidates' edits."""
        readings = [self.reader.read(*turn) for turn in turns]
        order = sorted(range(len(readings)), key=lambda index: -readings[index].size)
        scores: dict[int, list[Score]] = {}
        while order:
            longest = readings[order[0]].size
            size = math.ceil(GPU_TOKENS / longest) if self.types.is_cuda else CPU_TURNS
            batch, order = order[:size], order[size:]
            made = self._scores([readings[index] for index in batch])
            scores |= {index: [next(made) for _ in readings[index].candidates] for index in batch}
        return [scores[index] for index in range(len(readings))]

    def _scores(self, readings: Sequence[Reading]) -> Iterator[Score]:
        logits = self(readings)
        if logits.isnan().any():
            raise FloatingPointError("the verifier's output is not a number")
        sound = logits[:, :2].logsumexp(1) - logits[:, 2:].logsumexp(1)
        good = logits[:, :2].softmax(1)[:, 0]
        return map(Score, sound.tolist(), good.tolist())


def _layout(reading: Reading) -> Layout:
    start = len(reading.premise.ids)
    positions, branches = list(range(start)), [0] * start
    for branch, candidate in enumerate(reading.candidates, 1):
        positions += [0, *range(start, start + len(candidate.ids) - 1)]
        branches += [branch] * len(candidate.ids)
    return Layout(positions, branches)


def _bags(readings: Sequence[Reading]) -> Iterator[Sequence[int]]:
    """For each candidate, the three sets of tokens whose states are averaged."""
    end = 0
    for reading in readings:
        end += len(reading.premise.ids)
        for candidate in reading.candidates:
            own = range(end, end + len(candidate.ids))
            end = own.stop
            yield from (own[:1], [own[place] for place in _seams(candidate.types)], own)


def _seams(types: list[TokenType]) -> list[int]:
    """The inserted tokens and their neighbours; all tokens, where nothing was inserted."""
    places = range(len(types))
    return [i for i in places if TokenType.INSERTED in types[max(i - 1, 0) : i + 2]] or list(places)
