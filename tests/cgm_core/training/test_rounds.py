import pytest
import torch

from cgm_core.checkpoint.weights import trained_weights
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.start import starting_point
from cgm_core.training.trainer import Trainer
from schemas.recipe import Recipe
from tests import tiny


@pytest.fixture
def trained(backbones):
    def train(folder, rounds, rate=3e-3, report=lambda *_: None):
        recipe = Recipe(
            sources=[{"input": "copy task", "dev_share": 0.2}],
            gate={"enabled": False},
            generator={"backbone": backbones["llama"], "prompt": "transcript", "lora_rank": 0}
            | {"learning_rate": rate, "epochs": 1, "checks": 1, "rounds": rounds},
        )
        corpus = Corpus.read(recipe, lambda _: tiny.numbered_dialogues(tiny.NAMES * 2))
        checkpoint = starting_point(recipe, corpus)
        folder.mkdir(exist_ok=True)
        progress = Trainer(checkpoint, recipe, corpus, folder).train("generator", report)
        return progress, trained_weights(checkpoint.generator)

    return train


def test_a_second_round_goes_on_from_the_first_resumed_or_not(trained, tmp_path):
    first, _ = trained(tmp_path / "resumed", 1)
    labels = set()
    second, weights = trained(tmp_path / "resumed", 2, report=lambda label, _: labels.add(label))
    assert labels == {"generator", "generator (round 2)"}
    assert second.best_dev_loss < first.best_dev_loss
    torch.testing.assert_close(trained(tmp_path / "unbroken", 2)[1], weights)


def test_a_round_that_does_harm_is_undone(trained, tmp_path):
    first, weights = trained(tmp_path, 1)
    kept, after = trained(tmp_path, 2, rate=3.0)
    assert kept == first and not kept.was_in_vain
    torch.testing.assert_close(after, weights)
