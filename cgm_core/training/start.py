"""The checkpoint that training starts from: new models, or those of another checkpoint."""

from pathlib import Path

import torch

from cgm_core.checkpoint.backbones import describe, load_tokenizer
from cgm_core.checkpoint.contents import locate
from cgm_core.gate.classifier import build_gate
from cgm_core.generators.kinds import build_generator
from cgm_core.generators.tptr.pieces import Splitter
from cgm_core.generators.tptr.symbols import choose_vocabulary
from cgm_core.rewriting.models import Checkpoint
from cgm_core.text.language import known_languages
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.data.samples import samples_of
from schemas.checkpoint import CheckpointConfig, GateConfig, GeneratorConfig, GeneratorShape
from schemas.errors import InputError
from schemas.recipe import SCRATCH, GeneratorRecipe, Recipe

USUAL_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
USUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def parent_of(recipe: Recipe) -> Path | None:
    if not recipe.start_from:
        return None
    return locate(recipe.start_from)


def starting_point(recipe: Recipe, corpus: Corpus) -> Checkpoint:
    """New models, or those of `start_from`, which keep their shape and faithfulness rule."""
    torch.manual_seed(recipe.seed)
    if parent := parent_of(recipe):
        checkpoint = Checkpoint.load(parent, with_gate=recipe.gate.enabled)
        if checkpoint.gate and recipe.gate.model_fields_set & {"backbone", "lora_rank"}:
            raise InputError("--from keeps the checkpoint's own gate: its shape cannot be set")
    else:
        if (language := recipe.faithfulness.language) and language not in known_languages():
            raise InputError(f"{language} is not a known language code, such as en, ko or zh")
        generator = _new_generator(recipe.generator, corpus)
        config = CheckpointConfig(generator=generator, faithfulness=recipe.faithfulness)
        checkpoint = Checkpoint(config, build_generator(generator))
    if recipe.gate.enabled and checkpoint.gate is None:
        gate = GateConfig(backbone=describe(recipe.gate.backbone), lora_rank=recipe.gate.lora_rank)
        checkpoint.config = checkpoint.config.model_copy(update={"gate": gate})
        checkpoint.gate = build_gate(gate)
    return checkpoint


def _new_generator(recipe: GeneratorRecipe, corpus: Corpus) -> GeneratorConfig:
    name = recipe.backbone or (USUAL_ENCODER if recipe.transformer else USUAL_LANGUAGE_MODEL)
    backbone = None if name == SCRATCH else describe(name)
    shape = recipe.model_dump(include=set(GeneratorShape.model_fields))
    if backbone is None:
        shape["lora_rank"] = 0
    if recipe.transformer and (size := recipe.transformer.vocabulary_size):
        dialogues = [dialogue for _, dialogues in corpus.training for dialogue in dialogues]
        labelled = ((s.example, s.reference) for s in samples_of(dialogues, recipe.window))
        splitter = Splitter(backbone and load_tokenizer(backbone))
        shape["vocabulary"] = choose_vocabulary(splitter, labelled, size)
    return GeneratorConfig(backbone=backbone, **shape)
