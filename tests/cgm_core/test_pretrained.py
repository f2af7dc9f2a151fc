"""A few real cases for the shipped checkpoint. Its backbones download on first use."""

import pytest

from cgm_core import Rewriter
from cgm_core.checkpoint.contents import DEFAULT_CHECKPOINT

PIZZA = ["I want cheap Italian food.", "Da Vinci pizzeria is in the north of town."]


@pytest.fixture(scope="module")
def rewriter():
    return Rewriter.load()


@pytest.mark.parametrize(
    ("history", "text", "rewrite"),
    [
        (
            ["Who wrote Dune?", "Frank Herbert."],
            "When was he born?",
            "When was Frank Herbert born?",
        ),
        (PIZZA, "What is the postcode?", "What is the postcode of Da Vinci pizzeria?"),
        (
            ["where is order KX-90417", "It is being packed."],
            "can i still cancel it 😬",
            "can i still cancel order KX-90417 😬",
        ),
        (
            ["Find me a flight to Tromsø.", "There is one at 9 am."],
            "I also need a hotel there.",
            "I also need a hotel in Tromsø.",
        ),
    ],
)
def test_it_resolves(rewriter, history, text, rewrite):
    assert rewriter.rewrite(history, text).rewrite == rewrite


@pytest.mark.parametrize(
    ("history", "text"),
    [
        (PIZZA, "Thank you, goodbye."),
        (PIZZA, "How do I reset the password on my router?"),
        (["Wer hat Faust geschrieben?", "Goethe."], "Wann wurde er geboren?"),
        (["¿Quién escribió Rayuela?", "Julio Cortázar."], "¿Dónde nació?"),
        (["梅西是谁", "一个足球运动员"], "他几岁了"),
    ],
)
def test_it_leaves_alone(rewriter, history, text):
    assert rewriter.rewrite(history, text).rewrite == text


def test_it_makes_up_no_number(rewriter):
    result = rewriter.rewrite(
        ["Who is it?", "An unknown caller."], "Decline calls from that number"
    )
    assert not any(character.isdigit() for character in result.rewrite)


def test_it_is_small():
    assert 0 < sum(path.stat().st_size for path in DEFAULT_CHECKPOINT.glob("*.safetensors")) < 20e6
