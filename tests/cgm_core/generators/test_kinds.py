import pytest
import torch

from cgm_core import Rewriter, Turn
from cgm_core.candidates import Candidate
from cgm_core.generators.kinds import KINDS
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.run import train
from schemas.errors import CheckpointError
from schemas.recipe import Recipe
from tests import tiny


class ThirdWord(torch.nn.Module):
    """A generator with no tokens: it puts the history's third word for "that"."""

    hungry = False

    def __init__(self, config):
        super().__init__()
        self.sureness, self.waiting = torch.nn.Parameter(torch.zeros(1)), []

    def fit(self, example):
        return example

    def takes(self, example):
        return True

    is_visible = takes

    def prepare(self, where, precision):
        self.requires_grad_(False)

    def queue(self, beams, edits_only):
        return self

    def submit(self, request):
        self.waiting.append(request)

    def advance(self):
        history, text = (request := self.waiting.pop()).example.history, request.example.text
        rewrite = text.replace("that", history[0].split()[2])
        return [(request, (Candidate(rewrite, (self.sureness.sigmoid().item(),)),))]

    def lesson(self, request, reference, copied_weight):
        return reference

    def loss(self, batch):
        return -self.sureness.sum()


def test_a_new_kind_is_one_line_in_the_table(monkeypatch, backbones, tmp_path):
    monkeypatch.setitem(KINDS, "third", ThirdWord)
    generator = {"kind": "third", "backbone": backbones["gpt2"]}
    recipe = Recipe(sources=[{"input": "logs"}], generator=generator, gate={"enabled": False})
    dialogues = [[Turn(**turn) for turn in tiny.dialogue(name, name)] for name in tiny.NAMES]
    train(recipe, Corpus.read(recipe, lambda _: dialogues), tmp_path, device="cpu")
    result = Rewriter.load(tmp_path).rewrite(["I met Bo today.", "Good."], "Who is that?")
    assert (result.rewrite, result.rewritten_by) == ("Who is Bo?", "third")
    assert result.confidence > 0.5

    monkeypatch.delitem(KINDS, "third")
    with pytest.raises(CheckpointError, match="no generator of kind third"):
        Rewriter.load(tmp_path)
