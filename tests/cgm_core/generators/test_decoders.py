import itertools
import math
from dataclasses import replace
from functools import partial

import pytest
import torch

from cgm_core.generators.cgm.budget import Budget
from cgm_core.generators.cgm.drafts import draft
from cgm_core.generators.cgm.heads import HEADS
from cgm_core.generators.cgm.packed import Pass
from cgm_core.generators.cgm.speculative import SpeculativeDecoder
from cgm_core.generators.search.batched import BatchedDecoder
from cgm_core.generators.search.beam import beam_search
from cgm_core.generators.search.greedy import greedy
from cgm_core.generators.search.stepwise import Lesson
from cgm_core.generators.search.tokens import Prompt, Segment
from cgm_core.rewriting.models import Checkpoint
from schemas import Example
from tests import tiny

EVERY_MODEL = pytest.mark.parametrize(
    ("family", "head"), list(itertools.product(["gpt2", "llama"], HEADS))
)


@pytest.fixture
def make_model(make_model):
    """Untrained models seldom end by themselves."""
    return partial(make_model, added_tokens=5)


def drain(decoder, prompts):
    for prompt in prompts:
        decoder.submit(prompt)
    outputs = {}
    while len(outputs) < len(prompts):
        outputs.update(decoder.advance())
    return [outputs[prompt][0] for prompt in prompts]


def assert_same(outputs, expected):
    assert [output.ids for output in outputs] == [output.ids for output in expected]
    for output, other in zip(outputs, expected, strict=True):
        assert output.probabilities == pytest.approx(other.probabilities, abs=1e-4)


@EVERY_MODEL
def test_batched_speculative_and_one_beam_all_equal_greedy_alone(
    make_model, examples, family, head
):
    model = make_model(family, head)
    prompts = [model.prompter.build(example) for example in examples]
    alone = [greedy(model, [prompt])[0] for prompt in prompts]
    assert_same(greedy(model, prompts), alone)
    assert_same(beam_search(model, prompts, width=1), alone)
    assert_same(drain(SpeculativeDecoder(model), prompts), alone)


def test_fused_layers_change_no_output_and_share_the_weights(make_model, examples):
    model = make_model()
    for name, weight in model.lm.named_parameters():
        if "norm" in name:
            weight.uniform_(0.5, 1.5)
    prompts = [model.prompter.build(example) for example in examples]
    expected = greedy(model, prompts)
    model.prepare(torch.device("cpu"), "fp32")
    assert_same(greedy(model, prompts), expected)

    mlp = model.lm.base_model.layers[0].mlp
    assert len({p.untyped_storage().data_ptr() for p in mlp.parameters()}) == 2
    mlp.forward = None  # the fused layers must not need it
    assert_same(drain(SpeculativeDecoder(model), prompts), expected)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_the_cache_gives_the_probabilities_that_training_sees(make_model, examples, family):
    model = make_model(family)
    prompt = model.prompter.build(examples[0])
    [output] = greedy(model, [prompt])
    target = (*output.ids, model.end_id)[: len(output.probabilities)]
    expected = -sum(map(math.log, output.probabilities)) / len(target)
    assert model.loss([Lesson(prompt, target)]).item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("budget", [Budget(1, 0, 0), Budget(40, 2, 0), Budget(4096, 12, 2**24)])
def test_no_budget_changes_the_output(make_model, budget):
    model = make_model()
    pairs = itertools.product(tiny.NAMES[:6], repeat=2)
    prompts = [model.prompter.build(Example((f"I met {a}.",), f"Who is {b}?")) for a, b in pairs]
    assert_same(drain(SpeculativeDecoder(model, budget), prompts), greedy(model, prompts))


def test_a_turn_that_is_left_alone_takes_one_pass(tiny_checkpoint):
    model = Checkpoint.load(tiny_checkpoint).generator
    decoder = SpeculativeDecoder(model)
    decoder.submit(model.prompter.build(Example(("Who is Bo?", "A friend."), "Thanks.")))
    [(_, [output])] = decoder.advance()
    assert (model.prompter.decode(list(output.ids)), output.ended) == ("Thanks.", True)


def test_running_out_of_memory_halves_the_batch(make_model, examples, monkeypatch):
    model = make_model()
    prompts = [model.prompter.build(example) for example in examples]
    run = Pass.run

    def cramped(self, model):
        if sum(len(group.sizes) for group in self._groups) > 2:
            raise torch.OutOfMemoryError
        return run(self, model)

    monkeypatch.setattr(Pass, "run", cramped)
    assert_same(drain(SpeculativeDecoder(model), prompts), greedy(model, prompts))


def test_a_draft_continues_the_longest_match_and_stops_at_the_frame():
    frame, history, text = Segment
    ids = (0, 5, 6, 7, 8, 99, 9, 6, 3, 99)
    prompt = Prompt(ids, (frame, *[history] * 4, frame, *[text] * 3, frame), added_tokens=5)
    assert draft(prompt, [], 2) == [9, 6, 3]
    assert draft(prompt, [1, 5, 6], 5) == [7, 8]
    assert draft(prompt, [6], 5) == [3]
    assert draft(prompt, [4], 5) == []
    assert draft(replace(prompt, ids=(*ids[:-1], 4)), [4], 5) == []


class Table:
    """Token 1 looks best at first, but 2 leads to the likelier whole. Token 0 ends."""

    end_id = 0
    NEXT = {(): [0, 0.6, 0.4], (1,): [0.4, 0.3, 0.3], (2,): [0.9, 0.05, 0.05]}

    def prefill(self, prompts):
        self.rows = [()] * len(prompts)
        return self.table(), self

    def select(self, rows):
        self.rows = [self.rows[row] for row in rows.tolist()]

    def step(self, tokens, state):
        self.rows = [(*row, token) for row, token in zip(self.rows, tokens.tolist(), strict=True)]
        return self.table()

    def table(self):
        return torch.tensor([self.NEXT.get(row, [1.0, 0, 0]) for row in self.rows])


def test_a_wider_beam_finds_the_likelier_output():
    prompts = [Prompt((1,), (Segment.TEXT,), added_tokens=5)] * 2
    assert [output.ids for output in greedy(Table(), prompts)] == [(1,), (1,)]
    assert [output.ids for output in beam_search(Table(), prompts, width=2)] == [(2,), (2,)]


def test_a_family_that_cannot_be_packed_gets_the_plain_decoder(make_model, examples):
    model = make_model()
    assert isinstance(model.decoder(beams=1), SpeculativeDecoder)
    model.lm.config.model_type = "other"
    decoder = model.decoder(beams=1)
    prompts = [model.prompter.build(example) for example in examples]
    assert isinstance(decoder, BatchedDecoder)
    assert_same(drain(decoder, prompts), greedy(model, prompts))


def test_the_loss_counts_copied_tokens_less():
    prompt = Prompt((1, 2, 3, 4), (Segment.TEXT,) * 4, added_tokens=5)
    assert Lesson(prompt, (1, 8, 9, 3, 4, 0), 0.25).weights == [0.25, 1, 1, 1, 0.25, 0.25]
