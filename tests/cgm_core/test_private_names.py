"""What we use of torch and transformers that has no public way. pyproject.toml bounds both."""

import pytest
import torch

from cgm_core.generators.cgm import packed
from cgm_core.kernels.flash import Flash
from cgm_core.kernels.int8 import has_int8
from cgm_core.kernels.precision import has_bf16_kernels
from cgm_core.kernels.products import prepacked_product
from tests import tiny


@pytest.mark.skipif(not has_int8(), reason="this build of torch has no oneDNN")
def test_torch_ops_onednn_take_the_arguments_that_int8_gives_by_position():
    schema = torch.ops.onednn.qlinear_pointwise.default._schema
    assert [argument.name for argument in schema.arguments][:7] == [
        *("qx", "x_scale", "x_zero_point", "qw", "w_scale", "w_zero_point", "bias")
    ]
    assert len(torch.ops.onednn.qlinear_prepack.default._schema.arguments) == 2


@pytest.mark.parametrize("family", packed.FAMILIES)
def test_config_attn_implementation_still_chooses_the_attention_at_each_call(family):
    model, layers = tiny.causal_lm(family).eval(), []

    class Spy:
        def attend(self, layer, query, key, value, scale):
            layers.append(layer)
            return query

    model.config._attn_implementation = packed._IMPLEMENTATION
    model.base_model(torch.tensor([[1, 2]]), use_cache=False, packed=Spy())
    assert layers == [0, 1]


@pytest.mark.skipif(not has_bf16_kernels(), reason="oneDNN has no bf16 on this CPU")
def test_torch_ops_mkldnn_give_the_product_of_a_prepacked_weight():
    torch.manual_seed(0)
    rows, weight, bias = (torch.randn(size).bfloat16() for size in ((5, 8), (3, 8), (3,)))
    expected = rows.float() @ weight.float().T + bias
    assert torch.allclose(prepacked_product(weight, bias, 8)(rows).float(), expected, atol=0.05)


def test_torch_ops_aten_take_the_arguments_that_flash_gives():
    query, key = torch.empty(3, 4, 8, device="meta"), torch.empty(9, 2, 8, device="meta")
    flash = Flash([1, 2], [4, 5], query.device, is_causal=True)
    assert flash(query, key, key, 0.3).shape == query.shape
