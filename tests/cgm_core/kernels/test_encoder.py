import pytest
import torch
from transformers import AutoConfig, AutoModel

from cgm_core.kernels import encoder as kernel
from cgm_core.kernels.encoder import can_speed_up, fast_encoder

LENGTHS = [7, 1, 30, 12, 12]
SIZES = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4, "vocab_size": 50}
GPU = pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))


def encoded(family="bert", device="cpu"):
    """An encoder, its packed embeddings, and the states that transformers gives each sequence."""
    torch.manual_seed(0)
    encoder = AutoModel.from_config(AutoConfig.for_model(family, num_hidden_layers=2, **SIZES))
    for weight in encoder.requires_grad_(False).eval().parameters():
        weight += 0.15 * torch.randn_like(weight)
    encoder.to(device)
    sequences = [torch.randint(2, 50, (1, length), device=device) for length in LENGTHS]
    embedded = torch.cat([encoder.embeddings(ids)[0] for ids in sequences])
    return encoder, embedded, torch.cat([encoder(ids).last_hidden_state[0] for ids in sequences])


def worst_error(states, exact):
    return ((states - exact).norm(dim=1) / exact.norm(dim=1)).max()


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-5), ("bf16", 0.03)])
def test_the_states_are_those_of_transformers(family, precision, error, device):
    encoder, embedded, exact = encoded(family, device)
    assert can_speed_up(encoder.config)
    given = embedded.clone()
    states = fast_encoder(encoder, precision)(given, LENGTHS)
    assert states.dtype == torch.float32 and worst_error(states, exact) < error
    assert given.equal(embedded) and encoder.dtype == torch.float32


def test_in_int8_a_sequence_does_not_depend_on_its_batch(monkeypatch):
    encoder, embedded, exact = encoded()
    encode = fast_encoder(encoder, "int8")
    together = encode(embedded, LENGTHS)
    assert 1e-4 < worst_error(together, exact) < 0.06
    monkeypatch.setattr(kernel, "CPU_TOKENS", 20)
    torch.testing.assert_close(encode(embedded, LENGTHS), together)
    torch.testing.assert_close(encode(embedded[:7], [7]), together[:7])


def test_a_gpus_padded_attention_is_the_cpus():
    projected = torch.randn(sum(LENGTHS), 3, 4, 8, generator=torch.Generator().manual_seed(0))
    padded = kernel._padded(LENGTHS, projected.device)(projected)
    torch.testing.assert_close(padded, kernel._one_by_one(LENGTHS, projected))


@pytest.mark.parametrize(
    ("family", "options"),
    [("mpnet", {}), ("distilbert", {}), ("bert", {"hidden_act": "relu"})],
)
def test_other_layers_are_told_apart(family, options):
    assert not can_speed_up(AutoConfig.for_model(family, **options))
