"""The gate: a small encoder that says whether the history applies and whether a rewrite is due."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import AutoModel

from cgm_core.candidates import Candidate
from cgm_core.checkpoint.adapters import add_adapter, merge_adapter
from cgm_core.checkpoint.backbones import load_backbone
from cgm_core.kernels.int8 import quantise
from schemas import Example
from schemas.checkpoint import GateConfig
from schemas.settings import Policy


class GateScores(NamedTuple):
    """Probabilities, or in training the labels."""

    same_domain: float
    need: float


class Review(NamedTuple):
    """What the gate's pass says of a turn. The last two are an editor's."""

    example: Example  # with as much history as was read
    scores: GateScores
    # By root, a new word's chance of being in the right rewrite.
    relevance: Mapping[str, float] | None = None
    proposal: Candidate | None = None


CPU_ROWS, GPU_ROWS = 16, 256

GateLesson = tuple[Example, Policy, GateScores]


class Gate(nn.Module):
    cuts_history = False  # so it reads the history as the generator does

    def __init__(self, config: GateConfig, policies: Sequence[Policy] = ("full",)) -> None:
        super().__init__()
        encoder, tokenizer = load_backbone(config.backbone, AutoModel)
        encoder.pooler = None
        add_adapter(encoder, config.lora_rank)
        self._policies = list(policies)
        self._max_tokens = min(config.max_tokens, encoder.config.max_position_embeddings - 2)
        self.encoder = encoder
        self.tokenizer = tokenizer
        self.tokenizer.truncation_side = "left"  # the oldest history goes first
        self.classifier = nn.Linear(2 * encoder.config.hidden_size, 1 + len(policies))

    @property
    def batch_size(self) -> int:
        return GPU_ROWS if self.classifier.weight.is_cuda else CPU_ROWS

    def prepare(self, where: torch.device, precision: str) -> None:
        merge_adapter(self)
        self.requires_grad_(False).eval().to(where)
        if precision == "int8":
            quantise(self.encoder)

    def forward(self, examples: Sequence[Example], policies: Sequence[Policy]) -> Tensor:
        encoded = self.tokenizer(
            [" | ".join(example.history) for example in examples],
            [example.text for example in examples],
            padding=True,
            truncation=True,
            max_length=self._max_tokens,
            split_special_tokens=True,
            return_tensors="pt",
        )
        sides = [encoded.sequence_ids(row) for row in range(len(examples))]
        device = self.classifier.weight.device
        in_text = torch.tensor([[side == 1 for side in row] for row in sides], device=device)
        hidden = self.encoder(**encoded.to(device)).last_hidden_state.float()  # [B, L, H]
        return self.gate_scores(hidden, in_text, policies)

    def gate_scores(self, hidden: Tensor, in_text: Tensor, policies: Sequence[Policy]) -> Tensor:
        """Logits [B, 2], from the first token's state and the mean of the text's states."""
        text = (hidden * in_text[..., None]).sum(1) / in_text.sum(1, keepdim=True).clamp(min=1)
        logits = self.classifier(torch.cat([hidden[:, 0], text], -1))  # a need for each policy
        needs = logits[:, 1:].gather(1, self.policy_ids(policies)[:, None])
        return torch.cat([logits[:, :1], needs], 1)

    def policy_ids(self, policies: Sequence[Policy]) -> Tensor:
        ids = [self._policies.index(policy) for policy in policies]
        return torch.tensor(ids, device=self.classifier.weight.device)

    def loss(self, batch: Sequence[GateLesson]) -> Tensor:
        examples, policies, labels = zip(*batch, strict=True)
        logits = self(examples, policies)
        return nn.functional.binary_cross_entropy_with_logits(logits, logits.new_tensor(labels))

    @torch.inference_mode()
    def review(
        self, examples: Sequence[Example], policy: Policy = "full", min_need: float = 0.0
    ) -> list[Review]:
        """Only an example whose need is `min_need` or more may get a proposal."""
        order = sorted(range(len(examples)), key=lambda index: length(examples[index]))
        reviews: dict[int, Review] = {}
        # Batches of like lengths waste little on padding.
        for start in range(0, len(order), self.batch_size):
            batch = order[start : start + self.batch_size]
            made = self._review([examples[index] for index in batch], policy, min_need)
            reviews.update(zip(batch, made, strict=True))
        return [reviews[index] for index in range(len(examples))]

    def _review(self, examples: list[Example], policy: Policy, min_need: float) -> list[Review]:
        rows = self(examples, [policy] * len(examples)).sigmoid().tolist()
        return [Review(one, GateScores(*row)) for one, row in zip(examples, rows, strict=True)]


def length(example: Example) -> int:
    return sum(map(len, example.history)) + len(example.text)
