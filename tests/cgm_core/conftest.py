import pytest
import torch

from cgm_core.generators.cgm.generator import CGMGenerator
from schemas import Example
from schemas.checkpoint import GeneratorShape
from tests import tiny


@pytest.fixture(scope="session")
def make_model():
    """An untrained CGM whose head has random weights throughout."""
    words = tiny.tokenizer()

    def make(family="llama", head="pointer", **shape):
        shape = GeneratorShape(head=head, **{"lora_rank": 0, **shape})
        model = CGMGenerator(tiny.causal_lm(family), words, shape).eval()
        for weight in model.head.parameters() if model.head else ():
            torch.nn.init.normal_(weight, std=0.3)
        return model.requires_grad_(False)

    return make


@pytest.fixture(scope="session")
def examples():
    return [
        Example(("I met Ada today.", "Good."), "Who is that?"),
        Example((), "Thanks."),
        Example(("I met Lou, and Lou met Kit, today and the day before.",), "Who is Kit to Lou?"),
        Example(("Hi", "Hello"), "And Bo?"),
        Example(("I met Flo today.", "Who?"), "Flo"),
    ]
