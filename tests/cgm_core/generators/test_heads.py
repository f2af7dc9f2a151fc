import itertools
import math

import pytest
import torch

from cgm_core.generators.cgm.heads import HEADS
from cgm_core.generators.protocol import Request
from cgm_core.generators.search.tokens import Segment

COPYING = [head for head in HEADS if head != "none"]


def dot(a, b):
    return sum(x * y for x, y in zip(a, b, strict=True))


def linear(layer, x):
    bias = [0.0] * layer.out_features if layer.bias is None else layer.bias.tolist()
    return [dot(row, x) + b for row, b in zip(layer.weight.tolist(), bias, strict=True)]


def sigmoid(x):
    return 1 / (1 + math.exp(-x))


def softmax(scores):
    exponentials = {key: math.exp(score - max(scores.values())) for key, score in scores.items()}
    return {key: value / sum(exponentials.values()) for key, value in exponentials.items()}


def standardised(x):
    mean = sum(x) / len(x)
    deviation = math.sqrt(sum((v - mean) ** 2 for v in x) / len(x) + 1e-5)
    return [(v - mean) / deviation for v in x]


def weighted(attention, vectors):
    return [sum(a * vectors[i][d] for i, a in attention.items()) for d in range(len(vectors[0]))]


def by_hand(model, name, prompt):
    """Equations (2) to (7) in plain Python, for the first output token."""
    raw = model.read(torch.tensor([prompt.ids])).last_hidden_state[0].tolist()
    table = model.lm.get_output_embeddings().weight.tolist()
    p_vocab = softmax({word: dot(row, raw[-1]) for word, row in enumerate(table)})
    if name == "none":
        return list(p_vocab.values())

    head, states = model.head, list(map(standardised, raw))
    h, [logit] = states[-1], linear(head.generate, states[-1])
    places = [i for i, segment in enumerate(prompt.segments) if segment != Segment.FRAME]
    if name == "uniform":
        attention = {i: 1 / len(places) for i in places}
    elif name == "pointer":
        query = linear(head.query, h)
        scores = {i: dot(query, linear(head.key, states[i] + states[i - 1])) for i in places}
        on_history, on_text = (
            softmax(
                {i: s / math.sqrt(128) for i, s in scores.items() if prompt.segments[i] == part}
            )
            for part in (Segment.HISTORY, Segment.TEXT)
        )
        w_history, w_text = head.lambda_context.weight.tolist()
        contexts = dot(w_history, weighted(on_history, states))
        contexts += dot(w_text, weighted(on_text, states))
        share = sigmoid(linear(head.lambda_state, h)[0] + contexts) if on_history else 1
        attention = {i: share * a for i, a in on_text.items()}
        attention |= {i: (1 - share) * a for i, a in on_history.items()}
    else:
        query = list(map(math.tanh, linear(head.query, h)))
        attention = softmax({i: dot(table[prompt.ids[i]], query) for i in places})
        if name == "mask-context":
            embeddings = [table[min(token, len(table) - 1)] for token in prompt.ids]
            logit += linear(head.context, weighted(attention, embeddings))[0]

    p_gen = sigmoid(logit)
    p_copy = [sum(a for i, a in attention.items() if prompt.ids[i] == word) for word in p_vocab]
    return [p_gen * p_vocab[word] + (1 - p_gen) * p_copy[word] for word in p_vocab]


@pytest.mark.parametrize(("family", "head"), list(itertools.product(["gpt2", "llama"], HEADS)))
def test_output_sums_to_one_and_equals_the_equations(make_model, examples, family, head):
    model = make_model(family, head)
    prompts = [model.prompter.build(example) for example in examples[:2]]
    probabilities, _ = model.prefill(prompts)
    assert probabilities.sum(-1).tolist() == pytest.approx([1, 1], abs=1e-5)
    for row, prompt in zip(probabilities.tolist(), prompts, strict=True):
        assert row == pytest.approx(by_hand(model, head, prompt), abs=1e-5)


@pytest.mark.parametrize("head", COPYING)
def test_only_the_prompts_own_tokens_get_copy_mass(make_model, examples, head):
    model = make_model(head=head, prompt="hard-a")
    model.head.generate.bias.fill_(-1000)  # p_gen = 0
    probabilities, _ = model.prefill([model.prompter.build(example) for example in examples])
    for row, example in zip(probabilities, examples, strict=True):
        own = {i for text in (*example.history, example.text) for i in model.prompter.encode(text)}
        assert set(row.nonzero().flatten().tolist()) == own
        assert row.sum().item() == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("head", HEADS)
def test_a_batchs_loss_is_that_of_its_members(make_model, examples, head):
    model = make_model(head=head)
    batch = [model.lesson(Request(example), example.text + " Bo") for example in examples]
    total = sum(model.loss([lesson]).item() * len(lesson.target) for lesson in batch)
    assert model.loss(batch).item() == pytest.approx(
        total / sum(len(one.target) for one in batch), 1e-4
    )
