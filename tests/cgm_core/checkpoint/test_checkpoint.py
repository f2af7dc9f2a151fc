import json
import shutil

import pytest
import torch

from cgm_core.checkpoint.adapters import merge_adapter
from cgm_core.checkpoint.contents import fingerprint, write_config
from cgm_core.checkpoint.weights import trained_weights
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.start import starting_point
from schemas.errors import CheckpointError
from schemas.recipe import Recipe


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    return shutil.copytree(tiny_checkpoint, tmp_path / "copy")


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("rank", [0, 4])
def test_saving_loading_and_merging_keep_the_outputs(backbones, examples, tmp_path, family, rank):
    source = shutil.copytree(backbones[family], tmp_path / "backbone")
    recipe = Recipe(
        generator={"backbone": str(source), "lora_rank": rank},
        gate={"backbone": backbones["bert"], "lora_rank": rank},
    )
    saved = starting_point(recipe, Corpus([], {}))
    for model in (saved.generator, saved.gate):
        for weight in trained_weights(model).values():
            weight.copy_((weight + 0.1 * torch.randn_like(weight)).half())
    write_config(tmp_path / "model", saved.save_weights(tmp_path / "model"))
    shutil.rmtree(source)

    loaded = Checkpoint.load((tmp_path / "model").rename(tmp_path / "moved"))
    merge_adapter(loaded.generator)
    merge_adapter(loaded.gate)
    prompts = [saved.generator.prompter.build(example) for example in examples]
    close = {"atol": 1e-4, "rtol": 0}
    torch.testing.assert_close(
        loaded.generator.prefill(prompts)[0], saved.generator.prefill(prompts)[0], **close
    )
    asked = examples, ["full"] * len(examples)
    torch.testing.assert_close(loaded.gate(*asked), saved.gate(*asked), **close)
    assert not any("lora" in name for name, _ in loaded.generator.named_parameters())


def cut(path):
    path.write_bytes(path.read_bytes()[:-20])


def flip(path):
    path.write_bytes(path.read_bytes()[:-4] + b"\1\2\3\4")


def changing(**fields):
    return lambda path: path.write_text(json.dumps(json.loads(path.read_text()) | fields))


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("config.json", lambda path: path.unlink(), "no config.json"),
        ("config.json", cut, "config.json is damaged"),
        ("config.json", lambda path: path.write_text("{}"), "not a CGM checkpoint"),
        ("config.json", changing(format_version=99), "format 99"),
        ("config.json", changing(generator={}), "generator.backbone"),
        ("gate.safetensors", lambda path: path.unlink(), "no gate.safetensors"),
        ("generator.safetensors", cut, "generator.safetensors is damaged"),
        ("gate.safetensors", lambda p: shutil.copy(p, p.with_stem("generator")), "does not hold"),
        ("generator-backbone/model.safetensors", flip, "not those that this checkpoint"),
        ("generator-backbone/tokenizer.json", cut, "was trained, in tokenizer.json"),
        ("gate-backbone/config.json", changing(hidden_act="relu"), "was trained, in config.json"),
    ],
)
def test_damage_is_named(folder, name, damage, message):
    damage(folder / name)
    with pytest.raises(CheckpointError, match=message):
        Checkpoint.load(folder)


def test_the_fingerprint_follows_the_weights_and_not_the_place(tiny_checkpoint, folder):
    assert fingerprint(folder) == fingerprint(tiny_checkpoint)
    flip(folder / "gate.safetensors")
    assert fingerprint(folder) != fingerprint(tiny_checkpoint)
