"""Products with a fixed weight, by the library that is quickest on this CPU."""

from collections.abc import Callable
from functools import cache, partial

import torch
from torch import Tensor
from torch.nn.functional import linear

Product = Callable[[Tensor], Tensor]


def plain_product(weight: Tensor) -> Product:
    """`weight` is [out, in]. The product may have no backward pass."""
    if weight.is_cpu and weight.dtype == torch.float32 and _mkl_ignores_avx512():
        return partial(_by_onednn, weight)
    return partial(linear, weight=weight)


def prepacked_product(weight: Tensor, bias: Tensor, usual_rows: int) -> Product:
    """`linear` would reorder the weight in every call, and add the bias in a pass of its own."""
    packed = torch.ops.mkldnn._reorder_linear_weight(weight, usual_rows)
    return partial(_by_onednn, packed, bias=bias)


def _by_onednn(weight: Tensor, rows: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


@cache
def _mkl_ignores_avx512() -> bool:
    """Torch leaves fp32 to MKL, which runs at half of oneDNN's rate on such a CPU."""
    features = torch.cpu.get_capabilities()
    is_amd = "AMD" in features.get("cpu_name", "")
    return is_amd and features.get("avx512_f", False) and torch.backends.mkldnn.is_available()
