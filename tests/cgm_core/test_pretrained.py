"""A few real cases for the shipped checkpoint. Its backbones download on first use."""

from collections import Counter
from importlib.resources import files
from itertools import chain

import pytest

from benchmarks.quality import VERDICTS
from cgm_core import Edit, Rewriter, metrics
from cgm_core.checkpoint.contents import SHIPPED, read_config, weights_file
from pipelines.evaluation.verdicts import judge, read_verdicts
from pipelines.readers import ReadSettings, read_dialogues
from schemas import Example

EXAMPLE_LOG = files("pipelines") / "example.jsonl"
PIZZA = ["I want cheap Italian food.", "Da Vinci pizzeria is in the north of town."]


@pytest.fixture(scope="module")
def rewriter():
    return Rewriter.load(precision="fp32")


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
        (
            ["whats a good web framework", "Try:\n1. Django\n2. Flask\n3. FastAPI"],
            "is the second one async",
            "is Flask async",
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


def test_the_verifier_marks_down_a_garbled_or_wrong_rewrite(rewriter):
    example = Example(tuple(PIZZA), "What is its postcode?", (True, False))
    inserts = ["Da Vinci pizzeria's", "is in the", "cheap Italian food's"]
    [[good, *harmful]] = rewriter._checkpoint.verifier.score(
        [(example, [(Edit(8, 11, insert),) for insert in inserts])]
    )
    assert good.sound > max(score.sound for score in harmful) + 1


def test_it_makes_up_no_number(rewriter):
    result = rewriter.rewrite(
        ["Who is it?", "An unknown caller."], "Decline calls from that number"
    )
    assert not any(character.isdigit() for character in result.rewrite)


def test_it_keeps_its_quality_on_the_example_chats(rewriter):
    dialogues, _ = read_dialogues([str(EXAMPLE_LOG)], ReadSettings())
    figures = figures_of(rewriter, dialogues)
    assert figures["fixed"] >= 65 and figures["on_target"] >= 90
    assert figures["exact_match_complete"] >= 90


def test_it_keeps_its_quality_on_real_support_chats(rewriter, shared_data):
    dialogues, _ = read_dialogues([f"{shared_data}/labelled/twitter.dev.jsonl"], ReadSettings())
    rows = list(chain(*rewriter.rewrite_dialogues(dialogues[:25])))
    # Another CPU or precision words a few rewrites otherwise, and those have no verdict.
    found = judge(rows, read_verdicts(str(VERDICTS)))
    assert found.good >= 4 and found.wrong + found.garbled <= 2


def figures_of(rewriter, dialogues):
    counts = Counter()
    for turn in chain(*rewriter.rewrite_dialogues(dialogues)):
        if turn.reference:
            counts.update(
                metrics.count(metrics.Prediction(turn.text, turn.rewrite, turn.reference))
            )
    return {figure.metric: figure.value for figure in metrics.figures(counts)}


@pytest.mark.parametrize(("name", "most"), [("default", 20e6), ("large", 30e6)])
def test_it_is_small(name, most):
    assert 0 < sum(path.stat().st_size for path in SHIPPED[name].glob("*.safetensors")) < most


@pytest.mark.parametrize("model", ["gate", "verifier"])
def test_large_shares_all_but_its_generator_with_the_default(model):
    configs = [read_config(folder).models[model] for folder in SHIPPED.values()]
    weights = [weights_file(folder, model).read_bytes() for folder in SHIPPED.values()]
    assert configs[0] == configs[1] and weights[0] == weights[1]
