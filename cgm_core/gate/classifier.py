"""The gate: a small encoder that says whether the history applies and whether a rewrite is due."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from transformers import AutoModel

from cgm_core.checkpoint.adapters import add_adapter, merge_adapter
from cgm_core.checkpoint.backbones import load_backbone
from cgm_core.kernels.int8 import quantise
from schemas import Example
from schemas.checkpoint import GateConfig
from schemas.settings import Policy


class Verdict(NamedTuple):
    """Probabilities, or in training the labels."""

    same_domain: float
    need: float


GateLesson = tuple[Example, Policy, Verdict]


class Gate(nn.Module):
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
        return self.verdicts(hidden, in_text, policies)

    def verdicts(self, hidden: Tensor, in_text: Tensor, policies: Sequence[Policy]) -> Tensor:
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
    def judge(self, examples: Sequence[Example], policy: Policy = "full") -> list[Verdict]:
        """One verdict an example. Batches are of like lengths, to save work on padding."""
        size = 256 if self.classifier.weight.is_cuda else 8
        order = sorted(range(len(examples)), key=lambda index: length(examples[index]))
        verdicts = {}
        for start in range(0, len(order), size):
            batch = order[start : start + size]
            rows = self([examples[i] for i in batch], [policy] * len(batch)).sigmoid().tolist()
            verdicts.update({index: Verdict(*row) for index, row in zip(batch, rows, strict=True)})
        return [verdicts[index] for index in range(len(examples))]


def length(example: Example) -> int:
    return sum(map(len, example.history)) + len(example.text)
