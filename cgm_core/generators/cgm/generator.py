"""CGM as a generator: the network, with the fastest layers and decoder that suit its backbone."""

from functools import partial
from typing import Self

from torch import device
from transformers import AutoModelForCausalLM

from cgm_core.checkpoint.adapters import merge_adapter
from cgm_core.checkpoint.backbones import load_backbone
from cgm_core.generators.cgm.departure import insisting
from cgm_core.generators.cgm.network import CGM
from cgm_core.generators.cgm.packed import FAMILIES
from cgm_core.generators.cgm.prompter import Prompter
from cgm_core.generators.cgm.tuned import TunedDecoder
from cgm_core.generators.search.batched import Search
from cgm_core.generators.search.stepwise import Stepwise
from cgm_core.generators.search.tokens import Decoder
from cgm_core.kernels.fused import FusedLlama, can_fuse, plain_product
from cgm_core.kernels.int8 import Int8Linear, quantise
from cgm_core.kernels.precision import to_bf16
from schemas.checkpoint import GeneratorConfig


class CGMGenerator(CGM, Stepwise):
    prompter: Prompter
    cpu_rows = 32

    @classmethod
    def build(cls, config: GeneratorConfig) -> Self:
        assert config.backbone
        return cls(*load_backbone(config.backbone, AutoModelForCausalLM), config).eval()

    def prepare(self, where: device, precision: str) -> None:
        """The copy head stays in fp32: it is small."""
        merge_adapter(self)
        self.requires_grad_(False).eval().to(where)
        if precision == "bf16":
            to_bf16(self.lm)
        if can_fuse(self.lm.config):
            product = Int8Linear if precision == "int8" else plain_product
            self.fused = FusedLlama(self.lm.base_model, product)
        if precision == "int8":
            lm_head = self.lm.get_output_embeddings()
            self.int8_head = Int8Linear(lm_head.weight, lm_head.bias)
            quantise(self.lm.base_model)

    def search(self, beams: int) -> Search:
        return partial(insisting, self, super().search(beams))

    def decoder(self, beams: int) -> Decoder:
        if beams == 1 and self.lm.config.model_type in FAMILIES:
            return TunedDecoder(self)
        return super().decoder(beams)
