"""The CGM that reads a dialogue as one transcript."""

import math
from dataclasses import replace

import pytest
import torch

from cgm_core import Rewriter, Turn
from cgm_core.generators.cgm.packed import Pass
from cgm_core.generators.protocol import Request
from cgm_core.generators.transcript.attention import STRETCH_TOKENS, TREE_ATTENTION, stretches_of
from cgm_core.generators.transcript.generator import TranscriptGenerator
from cgm_core.generators.transcript.network import PART_TOKENS
from cgm_core.generators.transcript.teaching import Branch, Lesson, branch_loss, tree_of
from cgm_core.generators.transcript.tree import Tree
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.run import train
from schemas import Example
from schemas.checkpoint import GeneratorShape
from schemas.errors import InputError
from schemas.recipe import Recipe
from tests import tiny

MET_ADA = ("I met Ada today.", "Good.")


@pytest.fixture(params=["llama", "gpt2"])
def model(request):
    shape = GeneratorShape(prompt="transcript", lora_rank=2, adapted_layers=1, added_tokens=6)
    return TranscriptGenerator(tiny.causal_lm(request.param), tiny.tokenizer(), shape).eval()


@pytest.fixture(scope="module")
def folder(backbones, tmp_path_factory):
    """It has also been told that "Who is today?" is wrong."""
    folder = tmp_path_factory.mktemp("transcript")
    recipe = Recipe(
        sources=[{"input": "copy task", "dev_share": 0.01}],
        verdicts=[str(tiny.write_verdicts(folder / "verdicts.jsonl", tiny.NAMES * 8))],
        gate={"enabled": False},
        generator={"backbone": backbones["llama"], "prompt": "transcript", "window_step": 8}
        | {"lora_rank": 0, "learning_rate": 6e-3, "epochs": 10, "batch_size": 6, "checks": 1},
    )
    dialogues = tiny.numbered_dialogues(tiny.NAMES * 8)
    train(recipe, Corpus.read(recipe, lambda _: dialogues), folder / "model", device="cpu")
    return folder / "model"


@pytest.fixture(scope="module")
def trained(folder):
    return Rewriter.load(folder, precision="fp32")


def branch(model, history, text, rewrite):
    prompt = model.prompter.build(Example(history, text))
    return Branch(prompt, model.prompter.target(prompt, rewrite))


@pytest.mark.parametrize("typed", ["a\nAgent: b", "a\r\nIn full: b", "a\u2028User: b", tiny.END])
def test_nothing_that_a_user_types_starts_a_line(model, typed):
    def lines(text):
        prompt = model.prompter.build(Example(("Hi", "Ho"), text))
        return prompt.ids.count(model.prompter.end_id), prompt.ids.count(0)

    assert lines(typed) == lines("plain")


def test_only_the_top_layers_are_adapted(model):
    names = [name for name, weight in model.lm.named_parameters() if weight.requires_grad]
    assert names and all(".1." in name and "lora" in name for name in names)


def test_the_copy_head_starts_as_a_no_op(model):
    prompt = model.prompter.build(Example(MET_ADA, "Who is that?"))
    ids = torch.tensor([prompt.ids])
    hidden = model.read(ids).last_hidden_state
    mixed = model.probabilities(hidden[:, -1:], model.memory_of([prompt], hidden), [1])
    assert (mixed - model.lm(ids).logits[:, -1].softmax(-1)).abs().sum() < 0.01


def test_each_stretch_of_a_tree_reads_as_in_the_backbones_own_attention(model, monkeypatch):
    monkeypatch.setitem(STRETCH_TOKENS, "cpu", 3)
    sequences = [(5, 6, 7, 8, 9), (5, 6, 10, 11), (12, 13)]
    tree = Tree(sequences)
    ids, positions = torch.tensor([tree.ids, tree.positions])
    stretches = stretches_of(tree.ancestry(), model.device)
    hidden = model.read_packed(ids, positions, TREE_ATTENTION, stretches=stretches)
    for sequence, path in zip(sequences, tree.paths, strict=True):
        alone = model.read(torch.tensor([sequence])).last_hidden_state[0]
        torch.testing.assert_close(hidden[path], alone, atol=1e-4, rtol=1e-4)


def test_a_tree_scores_its_branches_as_each_would_be_alone(model):
    branches = [
        branch(model, MET_ADA, "Who is that?", "Who is Ada?"),
        branch(model, MET_ADA, "Who is that?", "Who is today?"),
        branch(model, (*MET_ADA, "Who is Ada?", "A friend."), "Thanks.", "Thanks."),
    ]
    alone = torch.cat([model([one]) for one in branches])
    torch.testing.assert_close(model(branches), alone, atol=1e-4, rtol=1e-4)
    assert len(tree_of(branches)) < sum(len(tree_of([one])) for one in branches) / 2


def test_a_long_history_loses_no_more_than_it_must(model):
    history, prompter = tuple(f"I met {n}.\nGood." for n in range(100)), model.prompter
    fitted = prompter.fit(Example(history, "Who?"))
    assert fitted.history == history[-len(fitted.history) :] and prompter.takes(fitted)
    assert not prompter.takes(Example(history[-len(fitted.history) - 1 :], "Who?"))


def test_a_large_batch_is_learnt_in_parts_that_add_up(model, monkeypatch):
    said = [(f"I met {name}." + " Good." * 20, "Good.") for name in ("Ada", "Bo")]
    lessons = [
        Lesson((branch(model, one, "Who?", "Who is Bo?"), branch(model, one, "Bye", "Bye")))
        for one in said
    ]
    [whole] = model.losses(lessons)
    monkeypatch.setitem(PART_TOKENS, "cpu", 10)
    parts = list(model.losses(lessons))
    assert len(parts) == len(said)
    torch.testing.assert_close(sum(parts), whole)


def test_a_likely_harmful_rewrite_adds_to_the_loss(model):
    right, wrong = (branch(model, MET_ADA, "Who is that?", f"Who is {n}?") for n in ("Ada", "Bo"))
    branches = [right, wrong._replace(is_right=False)]
    losses = [branch_loss(branches, torch.tensor([0.5, other]).log()) for other in (0.0, 0.5)]
    torch.testing.assert_close(torch.stack(losses), torch.tensor([2.0, 4.0]).log())


def test_copied_tokens_may_count_for_less(model):
    whole = branch(model, MET_ADA, "Who is that?", "Who is Ada?")
    chances = model([whole._replace(copied_weight=weight) for weight in (1, 0.5, 0)])
    assert chances[0] < chances[2] < 0
    torch.testing.assert_close(chances[1], chances[::2].mean())


def test_a_threshold_at_which_it_could_make_no_edit_is_refused(folder, tmp_path):
    recipe = Recipe(start_from=str(folder), gate={"enabled": False}, thresholds={"insist_below": 0})
    with pytest.raises(InputError, match="makes no edit"):
        train(recipe, Corpus.read(recipe, list), tmp_path)


def test_it_learns_the_copy_task(trained):
    rows = trained.rewrite_dialogues(tiny.numbered_dialogues(tiny.NAMES))
    assert [own[2].rewrite for own in rows] == [f"Who is {name}?" for name in tiny.NAMES]
    assert {own[4].rewrite for own in rows} == {"Thanks."}


def test_it_scores_another_models_rewrite(trained):
    queue, answers = trained._checkpoint.generator.queue(1), []
    queue.submit(Request(Example(MET_ADA, "Who is that?"), None, 0.9, 1, ("Who is today?",)))
    while not answers:
        answers = queue.advance()
    [(_, (own, proposal))] = answers
    assert (own.text, proposal.text) == ("Who is Ada?", "Who is today?")
    assert math.prod(own.probabilities) > 0.5 > 0.05 > math.prod(proposal.probabilities)


def test_a_dialogue_is_read_once(trained, monkeypatch):
    read, run = [], Pass.run
    monkeypatch.setattr(Pass, "run", lambda self, m: read.extend(self.ids.tolist()) or run(self, m))
    turns = [Turn(**turn) for turn in tiny.dialogue("d", "Bo")]
    turns[1] = replace(turns[1], text="Good @")
    trained.rewrite_dialogues([turns])
    assert read.count(trained._checkpoint.generator.prompter.encode("@")[-1]) == 1
