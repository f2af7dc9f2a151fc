import pytest
import torch

from cgm_core.checkpoint.backbones import describe
from cgm_core.checkpoint.contents import write_config
from cgm_core.generators.cgm.prefix_cache import PrefixCache
from cgm_core.kernels.precision import choose_precision
from cgm_core.rewriting.models import Checkpoint
from schemas.checkpoint import CheckpointConfig, GeneratorConfig
from schemas.errors import InputError
from tests import tiny

CPU = torch.device("cpu")


@pytest.fixture(scope="module", params=["llama", "gpt2"])
def on_bf16(request, tmp_path_factory):
    """A checkpoint whose backbone is stored in bf16, and whose adapter changes the output."""
    backbone, folder = tmp_path_factory.mktemp("backbone"), tmp_path_factory.mktemp("model")
    tiny.causal_lm(request.param).bfloat16().save_pretrained(backbone)
    tiny.tokenizer().save_pretrained(backbone)
    generator = GeneratorConfig(backbone=describe(str(backbone)), adapted_layers=1)
    checkpoint = Checkpoint.build(CheckpointConfig(generator=generator))
    assert {weight.dtype for weight in checkpoint.generator.parameters()} == {torch.float32}
    for weight in checkpoint.generator.lm.parameters():
        if weight.requires_grad:
            torch.nn.init.normal_(weight, std=0.05)
    write_config(folder, checkpoint.save_weights(folder))
    return folder


@torch.inference_mode()
def states(model):
    """Of the same tokens, by a packed pass and by a padded one."""
    cache, ids = PrefixCache(model, 64), [0, 300, 17, 260, 401, 99]
    padded = model.read(torch.tensor([ids])).last_hidden_state
    return torch.cat([cache.states(cache.read([(tuple(ids), ())])), padded]).float()


@pytest.mark.parametrize(
    ("precision", "error"), [("fp32", 1e-5), ("fp16", 0.005), ("bf16", 0.03), ("int8", 0.1)]
)
def test_a_backbone_loaded_as_stored_gives_what_its_fp32_copy_does(on_bf16, precision, error):
    stored, copied = (Checkpoint.load(on_bf16, as_stored=way).generator for way in (True, False))
    assert stored.lm.get_input_embeddings().weight.dtype == torch.bfloat16
    exact = states(copied)
    stored.prepare(CPU, precision)
    copied.prepare(CPU, precision)
    assert torch.equal(states(stored), states(copied))
    assert ((states(stored) - exact).norm(dim=-1) / exact.norm(dim=-1)).max() < error


def test_fp16_is_refused_on_a_cpu():
    with pytest.raises(InputError, match="fp16 is for GPUs"):
        choose_precision("fp16", CPU)


@pytest.mark.parametrize(("major", "chosen"), [(6, "fp32"), (7, "fp16"), (8, "bf16")])
def test_auto_on_a_gpu(monkeypatch, major, chosen):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: major >= 8)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (major, 5))
    assert choose_precision("auto", torch.device("cuda")) == chosen
