import pytest
import torch

from cgm_core.training.loop import Loop, in_batches
from schemas.errors import InputError
from schemas.recipe import Schedule


class Line(torch.nn.Module):
    """Learns the mean of its batches."""

    def __init__(self):
        super().__init__()
        self.value = torch.nn.Parameter(torch.zeros(1))

    def loss(self, batch):
        return (self.value - torch.tensor(batch)).square().mean()


def test_training_stops_early_and_keeps_the_best_weights(tmp_path):
    model = Line()
    loop = Loop(model, Schedule(checks=50, patience=2), 0.1, 0, tmp_path / "state")
    progress = loop.run([[10.0]] * 100, dev=[[1.0]], report=lambda progress: None)
    assert progress.step < 25
    assert model.value.item() == pytest.approx(1, abs=0.1)
    assert model.loss([1.0]).item() == pytest.approx(progress.best_dev_loss)


@pytest.mark.parametrize(("dev", "in_vain"), [(-1.0, True), (1.0, False)])
def test_it_tells_when_the_starting_weights_were_kept(tmp_path, dev, in_vain):
    model = Line()
    loop = Loop(model, Schedule(), 0.1, 0, tmp_path / "state")
    loop.set_baseline([[dev]])
    assert loop.run([[1.0]] * 10, [[dev]], lambda progress: None).was_in_vain == in_vain
    assert (model.value.item() == 0) == in_vain


def test_divergence_is_named(tmp_path):
    with pytest.raises(InputError, match="diverged at step 0"):
        Loop(Line(), Schedule(), 0.1, 0, tmp_path / "state").run([[torch.inf]], [], print)


def test_batches_hold_every_lesson_once_in_like_lengths():
    batches = in_batches(range(50), 4, length=lambda n: n, seed=0)
    assert sorted(batches) == [list(range(start, min(start + 4, 50))) for start in range(0, 50, 4)]
    assert batches != sorted(batches)
