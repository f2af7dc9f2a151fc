import pytest

from cgm_core.generators.cgm.prompter import SPELLINGS
from cgm_core.generators.search.tokens import Segment
from schemas import Example


def spelt(model, example):
    pieces = (
        f" <{SPELLINGS[i - model.vocabulary]}>"
        if i >= model.vocabulary
        else model.prompter._tokenizer.decode([i])
        for i in model.prompter.build(example).ids[1:]
    )
    return "".join(pieces).strip()


@pytest.mark.parametrize(
    ("style", "with_history", "without"),
    [
        ("delimited", "a <;> b <;> c <=>", "<@@> <;> c <=>"),
        ("plain", "a b c <=>", "c <=>"),
        ("sep-twice", "a <;> b <;> <;> c <=>", "<@@> <;> <;> c <=>"),
        (
            "hard-a",
            "Reference: a <;> b Prompt: c Generate: <=>",
            "Reference: <@@> Prompt: c Generate: <=>",
        ),
        ("hard-b", "Reference: a <;> b Prompt: c <=>", "Reference: <@@> Prompt: c <=>"),
    ],
)
def test_layouts(make_model, style, with_history, without):
    model = make_model(prompt=style)
    assert spelt(model, Example(("a", "b"), "c")) == with_history
    assert spelt(model, Example((), "c")) == without


@pytest.mark.parametrize("typed", [";", "@@", "=", "<|endoftext|>", "a ; @@ <|endoftext|> b"])
def test_what_a_user_types_stays_text(make_model, typed):
    model = make_model()
    prompt = model.prompter.build(Example((typed,), typed))
    pairs = list(zip(prompt.ids, prompt.segments, strict=True))
    frame = {i for i, segment in pairs if segment == Segment.FRAME}
    assert frame.isdisjoint(i for i, segment in pairs if segment != Segment.FRAME)
    assert model.prompter.decode(prompt.text_ids) == typed


def test_long_history_is_cut_and_the_text_is_not(make_model):
    prompter = make_model(history_tokens=20).prompter
    text = "Who is that? " * 30
    prompt = prompter.build(prompter.fit(Example(("I met Ada today. " * 50, "Hm. " * 50), text)))
    assert 10 < prompt.segments.count(Segment.HISTORY) <= 20
    assert prompter.decode(prompt.text_ids) == text.strip()
