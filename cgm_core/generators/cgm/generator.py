"""CGM as a generator: the network, with the fastest layers and decoder that suit its backbone."""

from typing import Self

from transformers import AutoModelForCausalLM

from cgm_core.checkpoint.backbones import load_backbone
from cgm_core.generators.cgm.edit_decoder import EditDecoder
from cgm_core.generators.cgm.network import CGM
from cgm_core.generators.cgm.packed import FAMILIES
from cgm_core.generators.cgm.prompter import Prompter
from cgm_core.generators.cgm.speculative import SpeculativeDecoder
from cgm_core.generators.search.queue import TokenQueue
from cgm_core.generators.search.stepwise import Stepwise
from cgm_core.generators.search.tokens import Decoder
from schemas.checkpoint import GeneratorConfig


class CGMGenerator(CGM, Stepwise):
    prompter: Prompter
    cpu_rows = 32

    @classmethod
    def build(cls, config: GeneratorConfig, as_stored: bool = False) -> Self:
        assert config.backbone
        lm, tokenizer = load_backbone(config.backbone, AutoModelForCausalLM, as_stored=as_stored)
        return cls(lm, tokenizer, config).eval()

    def queue(self, beams: int, edits_only: bool = False) -> TokenQueue:
        if edits_only:
            return TokenQueue(self.prompter, EditDecoder(self, self.prompter))
        return super().queue(beams)

    def decoder(self, beams: int) -> Decoder:
        if beams == 1 and self.lm.config.model_type in FAMILIES:
            return SpeculativeDecoder(self)
        return super().decoder(beams)
