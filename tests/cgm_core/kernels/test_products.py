import pytest
import torch

from cgm_core.kernels import products


@pytest.mark.parametrize("by_onednn", [False, torch.backends.mkldnn.is_available()])
@pytest.mark.parametrize("shape", [(5, 24), (2, 3, 24)])
def test_either_library_gives_the_same_product(by_onednn, shape, monkeypatch):
    monkeypatch.setattr(products, "_mkl_ignores_avx512", lambda: by_onednn)
    torch.manual_seed(0)
    rows, weight = torch.randn(shape), torch.randn(24, 7).T
    torch.testing.assert_close(products.plain_product(weight)(rows), rows @ weight.T)
