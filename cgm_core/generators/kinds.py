"""Which decoder serves a model."""

from functools import partial

from cgm_core.generators.cgm.network import CGM
from cgm_core.generators.cgm.packed import FAMILIES
from cgm_core.generators.cgm.tuned import TunedDecoder
from cgm_core.generators.search.batched import BatchedDecoder
from cgm_core.generators.search.beam import beam_search
from cgm_core.generators.search.greedy import greedy
from cgm_core.generators.search.tokens import Decoder
from cgm_core.rewriting.models import Generator


def decoder_for(model: Generator, beams: int) -> Decoder:
    # T-Ptr-lambda's steps are so light that a small batch would be all overhead.
    rows = 256 if model.device.type == "cuda" else 32 if isinstance(model, CGM) else 128
    if beams > 1:
        return BatchedDecoder(partial(beam_search, model, width=beams), max(1, rows // beams))
    if isinstance(model, CGM) and model.lm.config.model_type in FAMILIES:
        return TunedDecoder(model)
    return BatchedDecoder(partial(greedy, model), rows)
