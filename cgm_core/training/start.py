"""The checkpoint that training starts from: new models, or those of another checkpoint."""

from pathlib import Path
from typing import Any

import torch

from cgm_core.checkpoint.backbones import describe, load_tokenizer
from cgm_core.checkpoint.contents import locate
from cgm_core.checkpoint.weights import trained_weights
from cgm_core.generators.editor.splices import common_phrases
from cgm_core.generators.tptr.pieces import Splitter
from cgm_core.generators.tptr.symbols import choose_vocabulary
from cgm_core.rewriting.models import Checkpoint
from cgm_core.text.language import known_languages
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.data.samples import samples_of
from schemas.checkpoint import (
    CHECKPOINT_FORMAT,
    CheckpointConfig,
    EditorShape,
    GateConfig,
    GeneratorConfig,
    GeneratorShape,
    VerifierConfig,
)
from schemas.errors import InputError
from schemas.recipe import SCRATCH, GateRecipe, GeneratorRecipe, Recipe

# To give one of these is to ask for a new gate.
_GATE_SHAPE = {"backbone", "lora_rank"}
DIALOGUES_READ_FOR_PHRASES = 400
USUAL_INSIST_BELOW = 0.9
USUAL_LANGUAGE_MODEL = "HuggingFaceTB/SmolLM2-135M"
USUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def parent_of(recipe: Recipe) -> Path | None:
    if not recipe.start_from:
        return None
    return locate(recipe.start_from)


def starting_point(recipe: Recipe, corpus: Corpus) -> Checkpoint:
    """New models, or those of `start_from`, which keep their shape and faithfulness rule."""
    folder = parent_of(recipe)
    wanted = {"with_gate": recipe.gate.enabled, "with_generator": recipe.keeps_generator}
    # Only the parent's trained weights are copied, so its backbone is never read.
    parent = Checkpoint.load(folder, **wanted, as_stored=True) if folder else None
    config = parent.config if parent else _new_config(recipe, corpus)
    if parent and not recipe.keeps_generator:
        generator = _new_generator(recipe.generator, corpus)
        config = _with_usual_insistence(config.model_copy(update={"generator": generator}))
    insistences = recipe.thresholds.insist_below, recipe.minimal_thresholds.insist_below
    if config.generator.prompt == "transcript" and 0 in insistences:
        raise InputError("at insist_below = 0, a generator on the transcript prompt makes no edit")
    changes: dict[str, Any] = {"format_version": CHECKPOINT_FORMAT}
    if recipe.generator.focus:
        changes["generator"] = config.generator.model_copy(update={"focus": True})
    if not config.minimal and any(source.policy == "minimal" for source in recipe.sources):
        changes["minimal"] = config.calibration
    gate = None if recipe.gate.model_fields_set & _GATE_SHAPE else config.gate
    if recipe.gate.enabled:
        shape = recipe.gate.model_dump(include={"max_tokens"}, exclude_unset=True)
        if recipe.gate.editor and not (gate and gate.editor):
            shape["editor"] = _new_editor(corpus)
        changes["gate"] = (gate or _new_gate(recipe.gate)).model_copy(update=shape)

    if recipe.verifier.enabled and not config.verifier:
        sizes = recipe.verifier.model_dump(include=set(VerifierConfig.model_fields) - {"backbone"})
        changes["verifier"] = VerifierConfig(backbone=describe(recipe.verifier.backbone), **sizes)

    torch.manual_seed(recipe.seed)
    checkpoint = Checkpoint.build(config.model_copy(update=changes))
    if parent:
        if recipe.keeps_generator:
            _inherit(checkpoint.generator, parent.generator)
        if gate:
            _inherit(checkpoint.gate, parent.gate)
        if parent.verifier:
            _inherit(checkpoint.verifier, parent.verifier)
    return checkpoint


def _inherit(model: Any, parent: Any) -> None:
    """An output for a second policy starts as a copy of the first one's."""
    own = trained_weights(model)
    for name, source in trained_weights(parent).items():
        weight = own[name]
        weight.copy_(source if source.shape == weight.shape else torch.cat([source, source[-1:]]))


def _new_gate(recipe: GateRecipe) -> GateConfig:
    return GateConfig(backbone=describe(recipe.backbone), lora_rank=recipe.lora_rank)


def _new_editor(corpus: Corpus) -> EditorShape:
    """A very large source would otherwise choose all the phrases."""
    pairs = (
        (turn.text, turn.reference)
        for _, dialogues in corpus.training
        for dialogue in dialogues[:DIALOGUES_READ_FOR_PHRASES]
        for turn in dialogue
        if turn.reference
    )
    return EditorShape(phrases=common_phrases(pairs))


def _new_config(recipe: Recipe, corpus: Corpus) -> CheckpointConfig:
    if (language := recipe.faithfulness.language) and language not in known_languages():
        raise InputError(f"{language} is not a known language code, such as en, ko or zh")
    generator = _new_generator(recipe.generator, corpus)
    config = CheckpointConfig(generator=generator, faithfulness=recipe.faithfulness)
    return _with_usual_insistence(config)


def _with_usual_insistence(config: CheckpointConfig) -> CheckpointConfig:
    """The transcript model makes no edit that is not forced, and no other starts with any."""
    forced = {"insist_below": USUAL_INSIST_BELOW * (config.generator.prompt == "transcript")}
    for policy in config.policies:
        calibration = config.calibration_of(policy).model_copy(update=forced)
        config = config.with_calibration(policy, calibration)
    return config


def _new_generator(recipe: GeneratorRecipe, corpus: Corpus) -> GeneratorConfig:
    name = recipe.backbone or (USUAL_ENCODER if recipe.transformer else USUAL_LANGUAGE_MODEL)
    backbone = None if name == SCRATCH else describe(name)
    shape = recipe.model_dump(include=set(GeneratorShape.model_fields))
    if recipe.kind:
        shape["kind"] = recipe.kind
    if backbone is None:
        shape["lora_rank"] = 0
    if recipe.transformer and (size := recipe.transformer.vocabulary_size):
        dialogues = [dialogue for _, dialogues in corpus.training for dialogue in dialogues]
        labelled = ((s.example, s.reference) for s in samples_of(dialogues, recipe.window))
        splitter = Splitter(backbone and load_tokenizer(backbone))
        shape["vocabulary"] = choose_vocabulary(splitter, labelled, size)
    return GeneratorConfig(backbone=backbone, **shape)
