"""The transcript model as a generator."""

from typing import Self

from transformers import AutoModelForCausalLM

from cgm_core.checkpoint.backbones import load_backbone
from cgm_core.generators.cgm.edit_decoder import EditDecoder
from cgm_core.generators.cgm.packed import FAMILIES
from cgm_core.generators.search.queue import TokenQueue
from cgm_core.generators.transcript.network import TranscriptCGM
from schemas import Example
from schemas.checkpoint import GeneratorConfig
from schemas.errors import CheckpointError


class TranscriptGenerator(TranscriptCGM):
    @classmethod
    def build(cls, config: GeneratorConfig, as_stored: bool = False) -> Self:
        assert config.backbone
        lm, tokenizer = load_backbone(config.backbone, AutoModelForCausalLM, as_stored=as_stored)
        if lm.config.model_type not in FAMILIES:
            raise CheckpointError(
                f"the transcript prompt needs a backbone of the {' or '.join(FAMILIES)} family, "
                f"and {config.backbone.name} is a {lm.config.model_type}"
            )
        return cls(lm, tokenizer, config).eval()

    def fit(self, example: Example) -> Example:
        return self.prompter.fit(example)

    def takes(self, example: Example) -> bool:
        return self.prompter.takes(example)

    def is_visible(self, word: str) -> bool:
        return self.prompter.is_visible(word)

    def queue(self, beams: int, edits_only: bool = True) -> TokenQueue:
        """It was trained on edits alone."""
        return TokenQueue(self.prompter, EditDecoder(self, self.prompter))
