import pytest
import torch
from safetensors.torch import load_file

from cgm_core.checkpoint.weights import trained_weights
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.start import starting_point
from cgm_core.training.trainer import Trainer
from schemas.recipe import Recipe
from tests import tiny


@pytest.fixture
def trained(backbones):
    def train(folder, rounds, report=lambda *_: None):
        recipe = Recipe(
            sources=[{"input": "copy task", "dev_share": 0.2}],
            gate={"enabled": False},
            generator={"backbone": backbones["llama"], "prompt": "transcript", "lora_rank": 0}
            | {"learning_rate": 3e-3, "epochs": 1, "checks": 1, "rounds": rounds},
        )
        corpus = Corpus.read(recipe, lambda _: tiny.numbered_dialogues(tiny.NAMES * 2))
        checkpoint = starting_point(recipe, corpus)
        folder.mkdir(exist_ok=True)
        progress = Trainer(checkpoint, recipe, corpus, folder).train("generator", report)
        return progress, trained_weights(checkpoint.generator)

    return train


def test_the_model_is_the_mean_of_its_rounds_resumed_or_not(trained, tmp_path):
    before, first = trained(tmp_path / "resumed", 1)
    labels = set()
    after, mean = trained(tmp_path / "resumed", 2, lambda label, _: labels.add(label))
    assert labels == {"generator", "generator (round 2)"}
    assert after.best_dev_loss < before.best_dev_loss
    second = load_file(tmp_path / "resumed" / "generator (round 2).safetensors")
    torch.testing.assert_close(mean, {k: (w + second[f"best/{k}"]) / 2 for k, w in first.items()})
    torch.testing.assert_close(trained(tmp_path / "unbroken", 2)[1], mean)
