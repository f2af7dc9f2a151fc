"""The kinds of generator, by the name that a checkpoint's config and `rewritten_by` give them."""

from collections.abc import Callable

from cgm_core.generators.cgm.generator import CGMGenerator
from cgm_core.generators.protocol import Generator
from cgm_core.generators.tptr.transformer import TPtr
from cgm_core.generators.transcript.generator import TranscriptGenerator
from schemas.checkpoint import GeneratorConfig
from schemas.errors import CheckpointError


def _cgm(config: GeneratorConfig, as_stored: bool = False) -> Generator:
    style = TranscriptGenerator if config.prompt == "transcript" else CGMGenerator
    return style.build(config, as_stored)


KINDS: dict[str, Callable[[GeneratorConfig], Generator]] = {
    "cgm": _cgm,
    "tptr": TPtr.build,
}


def build_generator(config: GeneratorConfig, as_stored: bool = False) -> Generator:
    """With `as_stored`, a CGM's frozen backbone is not copied to fp32: `prepare` must follow."""
    if as_stored and config.kind == "cgm" and config.lora_rank:
        return _cgm(config, as_stored)
    if config.kind not in KINDS:
        raise CheckpointError(f"there is no generator of kind {config.kind}: upgrade the package")
    return KINDS[config.kind](config)
