import pytest

from cgm_core import Rewriter, Turn
from cgm_core.training.data.corpus import Corpus
from cgm_core.training.run import train
from schemas.recipe import Recipe
from tests import tiny


@pytest.mark.parametrize("gate", [True, False])
def test_one_checkpoint_follows_the_policy_that_it_is_told(two_policies, gate):
    def rewrite(policy):
        rewriter = Rewriter.load(two_policies, policy=policy, gate=gate, precision="fp32")
        return rewriter.rewrite(["I met Ada today.", "Good."], "Who is that?").rewrite

    assert (rewrite("full"), rewrite("minimal")) == ("Who is Ada?", "Who is that?")


@pytest.fixture(scope="module")
def two_policies(tiny_checkpoint, tmp_path_factory):
    def read(policy):
        return [
            [
                Turn(
                    **turn
                    | (
                        {"reference": turn["text"]}
                        if policy == "minimal" and turn["reference"]
                        else {}
                    )
                )
                for turn in tiny.dialogue(name, name)
            ]
            for name in tiny.NAMES
        ]

    schedule = {"learning_rate": 5e-3, "checks": 1, "epochs": 50, "augmentation": {}}
    recipe = Recipe(
        start_from=str(tiny_checkpoint),
        sources=[{"input": policy, "policy": policy} for policy in ("full", "minimal")],
        generator=schedule,
        gate=schedule,
    )
    folder = tmp_path_factory.mktemp("two-policies")
    train(recipe, Corpus.read(recipe, read), folder, device="cpu")
    return folder
