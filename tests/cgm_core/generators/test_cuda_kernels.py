"""Which kernel CUDA would choose follows from the calls that are made, which a CPU can show."""

import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.utils._python_dispatch import TorchDispatchMode

from cgm_core.generators.cgm import packed
from cgm_core.generators.cgm.heads import HEADS, Memory
from cgm_core.generators.search.tokens import Segment


@pytest.mark.parametrize("key_heads", [2, 6])
def test_masked_attention_has_as_many_key_heads_as_query_heads(monkeypatch, key_heads):
    """With a mask and fewer of them, CUDA falls back to its math kernel."""
    torch.manual_seed(0)
    query, (key, value) = torch.randn(3, 4, 6, 8), torch.randn(2, 3, 5, key_heads, 8)
    mask = torch.arange(5) <= torch.randint(5, (3, 1, 4, 1))
    usual = (tensor.transpose(1, 2) for tensor in (query, key, value))
    expected = scaled_dot_product_attention(*usual, mask, scale=0.3, enable_gqa=True)

    def ungrouped(query, key, value, attn_mask, scale):
        assert query.shape[1] == key.shape[1]
        return scaled_dot_product_attention(query, key, value, attn_mask, scale=scale)

    monkeypatch.setattr(packed, "scaled_dot_product_attention", ungrouped)
    output = packed._attend_masked(query, key, value, mask, 0.3)
    torch.testing.assert_close(output, expected.transpose(1, 2))


@pytest.mark.parametrize("name", ["pointer", "mask", "mask-context"])
def test_training_a_head_makes_no_outer_product(name):
    """On CUDA, torch compiles that `bmm` with Triton, which needs a C compiler."""
    inner_sizes = []

    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, operation, types, arguments=(), keywords=None):
            if operation is torch.ops.aten.bmm.default:
                inner_sizes.append(arguments[0].shape[2])
            return operation(*arguments, **keywords or {})

    head, states = HEADS[name](8), torch.randn(2, 4, 8, requires_grad=True)
    segments = torch.tensor(2 * [[Segment.FRAME, Segment.HISTORY, Segment.TEXT, Segment.TEXT]])
    with Watching():
        copy = head(states[:, 1:], Memory(segments, segments, head.keys(states, states)))
        (copy.p_gen.sum() + copy.attention.square().sum()).backward()
    assert inner_sizes and 1 not in inner_sizes
