"""Decoding of edits, on untrained models: whatever they prefer, the search keeps its promises."""

import itertools
import math
from dataclasses import replace

import pytest
import torch

from cgm_core.generators.cgm.budget import Budget
from cgm_core.generators.cgm.edit_decoder import EditDecoder
from cgm_core.generators.cgm.edit_search import EditSearch, NextToken, token_keys
from cgm_core.generators.cgm.packed import Pass
from cgm_core.generators.search.stepwise import Lesson
from cgm_core.generators.search.tokens import Prompt, Segment
from schemas import Example
from tests import tiny

WORDS = ["", " is", " it", " in", " the", " box", "?", " cot", " my", " Is", " ", "1", "2", "5"]


def ids_of(words):
    return tuple(
        WORDS.index({"_": " "}.get(word, f" {word}" if word.isalpha() else word))
        for word in words.split()
    )


def searched(text, *wishes, candidates=1):
    """Runs the search for a model that wants to write each of `wishes`, the first one most."""
    text = ids_of(text)
    prompt = Prompt(text, (Segment.TEXT,) * len(text), 6, insist_below=0.9, candidates=candidates)
    search = EditSearch(prompt, 0, token_keys(0, WORDS.__getitem__))

    def odds(ids):
        chances = [0.01] * len(WORDS)
        for rank, wish in enumerate((*ids_of(wish), 0) for wish in wishes):
            if wish[: len(ids)] == ids and len(wish) > len(ids):
                chances[wish[len(ids)]] += 0.5 / (1 + rank)
        top = sorted(range(len(WORDS)), key=lambda token: -chances[token])[:4]
        return NextToken(top, *([chances[t] for t in tokens] for tokens in (top, search.text)), 0.0)

    while search.live:
        drafts = [search.draft(one, 2) for one in search.live]
        pairs = zip(search.live, drafts, strict=True)
        rows = [[odds(one.ids + draft[:n]) for n in range(len(draft) + 1)] for one, draft in pairs]
        search.advance(drafts, rows)
    return ["".join(map(WORDS.__getitem__, one.ids)).strip() for one in search.finished]


@pytest.mark.parametrize(
    ("wish", "output"),
    [
        ("is my cot in the box ?", "is my cot in the box?"),
        ("is the cot in the box ?", "is the cot in the box?"),
        ("is it in the box in my cot ?", "is it in the box in my cot?"),
        ("is my cot", "is my cot it in the box?"),
        ("is my cot in the box", "is my cot in the box?"),
    ],
)
def test_an_insert_rejoins_the_text_and_a_question_keeps_its_mark(wish, output):
    assert searched("is it in the box ?", wish) == [output]


def test_a_likely_second_choice_becomes_a_candidate_if_one_is_wanted():
    wishes = "is my cot in the box ?", "is my box in the box ?"
    assert searched("is it in the box ?", *wishes) == ["is my cot in the box?"]
    assert sorted(searched("is it in the box ?", *wishes, candidates=2)) == [
        "is my box in the box?",
        "is my cot in the box?",
    ]


def test_an_inserted_word_may_begin_as_a_word_of_the_text_does():
    assert searched("is it in _ 1 2 ?", "is cot _ 1 5 in _ 1 2 ?") == ["is cot 15 in 12?"]


def test_a_change_of_case_is_no_edit():
    assert searched("is it ?", "Is it ?", "is my cot ?") == ["is my cot?"]


def decoded(model, prompts, budget=None):
    decoder, outputs = EditDecoder(model, model.prompter, budget), {}
    for prompt in prompts:
        decoder.submit(prompt)
    while len(outputs) < len(prompts):
        outputs.update(decoder.advance())
    return [outputs[prompt] for prompt in prompts]


def prompts_for(model, count=4, **options):
    pairs = itertools.islice(itertools.product(tiny.NAMES, repeat=2), count)
    built = (model.prompter.build(Example((f"I met {a}.",), f"Who is {b}?")) for a, b in pairs)
    return [replace(prompt, **{"insist_below": 1, "candidates": 3} | options) for prompt in built]


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_every_candidate_has_the_probability_that_training_sees(make_model, family):
    model = make_model(family, added_tokens=5)
    proposal = model.prompter.target(None, "Who is Ada today?")
    prompts = prompts_for(model, proposals=(proposal,))
    for prompt, outputs in zip(prompts, decoded(model, prompts), strict=True):
        *own, scored = outputs
        assert 1 < len(own) <= 3 and (scored.is_proposal, scored.ids) == (True, proposal[:-1])
        for output in outputs:
            target = (*output.ids, model.end_id)[: len(output.probabilities)]
            expected = -sum(map(math.log, output.probabilities)) / len(target)
            assert model.loss([Lesson(prompt, target)]).item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "budget",
    [
        Budget(1, 0, 0),
        Budget(40, 2, 2**16),
        Budget(4096, 12, 2**24),
        Budget(4096, 12, 2**17, pass_turns=2),
    ],
)
def test_neither_batch_nor_drafts_nor_evictions_change_an_output(make_model, budget):
    model = make_model(added_tokens=5)
    prompts = prompts_for(model, 5)
    alone = [[one.ids for one in decoded(model, [prompt])[0]] for prompt in prompts]
    assert [[one.ids for one in outputs] for outputs in decoded(model, prompts, budget)] == alone


def test_a_backbone_that_cannot_be_packed_gives_the_same_edits(make_model, monkeypatch):
    model = make_model(added_tokens=5)
    prompts = prompts_for(model, 2)
    expected = [[one.ids for one in outputs] for outputs in decoded(model, prompts)]
    model.lm.config.model_type = "other"
    monkeypatch.delattr(Pass, "run")
    assert [[one.ids for one in outputs] for outputs in decoded(model, prompts)] == expected


def test_a_text_that_is_likely_enough_is_left_alone(make_model):
    model = make_model()
    [prompt] = prompts_for(model, 1, insist_below=1e-300)
    [[output]] = decoded(model, [prompt])
    assert list(output.ids) == prompt.text_ids
    assert output.unchanged == pytest.approx(math.prod(output.probabilities))


def test_a_failed_pass_leaves_nothing_unfilled_in_the_cache(make_model, monkeypatch):
    model = make_model(added_tokens=5)
    prompts, run = prompts_for(model, candidates=1), Pass.run
    expected = [outputs[0].ids for outputs in decoded(model, prompts)]

    def cramped(self, model):
        if sum(len(group.sizes) for group in self._groups) > 2:
            raise torch.OutOfMemoryError
        return run(self, model)

    monkeypatch.setattr(Pass, "run", cramped)
    assert [outputs[0].ids for outputs in decoded(model, prompts)] == expected
