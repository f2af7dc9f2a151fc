"""The kinds of generator, by the name that a checkpoint's config and `rewritten_by` give them."""

from collections.abc import Callable

from cgm_core.generators.cgm.generator import CGMGenerator
from cgm_core.generators.protocol import Learner
from cgm_core.generators.tptr.transformer import TPtr
from schemas.checkpoint import GeneratorConfig
from schemas.errors import CheckpointError

KINDS: dict[str, Callable[[GeneratorConfig], Learner]] = {
    "cgm": CGMGenerator.build,
    "tptr": TPtr.build,
}


def build_generator(config: GeneratorConfig) -> Learner:
    if config.kind not in KINDS:
        raise CheckpointError(f"there is no generator of kind {config.kind}: upgrade the package")
    return KINDS[config.kind](config)
