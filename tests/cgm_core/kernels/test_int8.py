import pytest
import torch

from cgm_core import Rewriter
from cgm_core.kernels.int8 import Int8Linear, quantise


def test_outliers_and_other_rows_cost_a_row_little():
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(48, 128), torch.randn(48), torch.randn(2, 5, 128)
    weight[:, 3] = 0
    inputs[..., 3] = 60
    inputs[0, 0] *= 1000
    exact, layer = inputs @ weight.T + bias, Int8Linear(weight, bias)
    errors = (layer(inputs) - exact).norm(dim=-1) / exact.norm(dim=-1)
    assert errors.max() < 0.12
    torch.testing.assert_close(layer(inputs[1:]), layer(inputs)[1:])


@pytest.mark.parametrize("size", [0, 1e-10, 1, 1e10])
@pytest.mark.parametrize(("rows", "width"), [(1, 50), (3, 50), (1, 128)])
def test_rows_of_any_size_keep_their_precision(size, rows, width):
    torch.manual_seed(0)
    weight, inputs = torch.randn(48, width), size * (1 + torch.randn(rows, width))
    exact = inputs @ weight.T
    assert (Int8Linear(weight)(inputs) - exact).norm() <= 0.03 * exact.norm()


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_every_layer_of_the_backbone_is_quantised(make_model, examples, family):
    model = make_model(family, head="none")
    prompts = [model.prompter.build(example) for example in examples]
    exact, _ = model.prefill(prompts)
    quantise(model.lm.base_model)
    layers = sum(isinstance(module, Int8Linear) for module in model.modules())
    assert layers == {"gpt2": 8, "llama": 14}[family]
    assert (model.prefill(prompts)[0] - exact).abs().sum(-1).max() < 0.05


@pytest.mark.parametrize("beams", [1, 2])
def test_int8_rewrites_as_fp32_does(tiny_checkpoint, beams):
    def rewrite(precision):
        rewriter = Rewriter.load(tiny_checkpoint, precision=precision, beams=beams, device="cpu")
        return rewriter.rewrite(["I met Bo today.", "Good."], "Who is that?")

    exact, rounded = rewrite("fp32"), rewrite("int8")
    assert rounded.rewrite == exact.rewrite == "Who is Bo?"
    assert 0 < abs(rounded.confidence - exact.confidence) < 0.05
