import pytest
import torch

from cgm_core.generators.protocol import Request
from cgm_core.kernels.frozen import sped_up


@pytest.fixture(params=["gpt2", "llama"])
def model(request, make_model):
    model = make_model(request.param, lora_rank=4)
    for name, weight in model.named_parameters():
        if "lora_" in name:
            torch.nn.init.normal_(weight.requires_grad_(), std=0.1)
    return model


def gradients(model, examples):
    model.zero_grad()
    model.loss([model.lesson(Request(e), e.text + " Bo") for e in examples]).backward()
    return {name: p.grad for name, p in model.named_parameters() if p.grad is not None}


@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-4), ("bf16", 0.05), ("int8", 0.2)])
def test_cheaper_products_give_nearly_the_same_gradients(model, examples, precision, error):
    exact = gradients(model, examples)
    with sped_up(model, precision):
        cheap = gradients(model, examples)
    for name, gradient in exact.items():
        assert (cheap[name] - gradient).norm() <= error * gradient.norm(), name
    torch.testing.assert_close(gradients(model, examples), exact, atol=0, rtol=0)


def test_frozen_layers_get_no_gradient_and_the_rest_their_own(model, examples):
    upper = {name: g for name, g in gradients(model, examples).items() if ".1." in name}
    with sped_up(model, "fp32", frozen_layers=1):
        torch.testing.assert_close(gradients(model, examples), upper)
