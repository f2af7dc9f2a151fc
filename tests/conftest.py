import os
from pathlib import Path

import pytest

from schemas import Turn
from schemas.recipe import Recipe

# These start clusters, browsers or many jobs, or load the shipped model.
SLOW_FILES = {"test_browser", "test_dask", "test_dataflow", "test_layout", "test_pretrained"}
SLOW_FILES |= {"test_after", "test_properties", "test_s3", "test_written"}
SLOW_FILES |= {"test_nothing_lost", "test_tptr", "test_train", "test_statistics", "test_exporting"}


def pytest_collection_modifyitems(items):
    """`make quick` leaves out the slow tests, among them all that train a tiny checkpoint."""
    for item in items:
        if item.path.stem in SLOW_FILES or "backbones" in item.fixturenames:
            item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def shared_data():
    """The public corpora, which are not part of the repository."""
    if not os.environ.get("CGM_DATA"):
        pytest.skip("the public corpora are absent: set CGM_DATA to their folder")
    return Path(os.environ["CGM_DATA"])


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    from tests import tiny

    return {
        family: str(tiny.save_backbone(tmp_path_factory.mktemp(family), family))
        for family in ("gpt2", "llama", "bert", "deberta")
    }


def _trained_on_the_copy_task(folder, **recipe):
    from cgm_core.training.data.corpus import Corpus
    from cgm_core.training.run import train
    from tests import tiny

    recipe = Recipe.model_validate({"thresholds": {"min_need": 0.2}, **recipe})
    dialogues = [
        [Turn(**turn) for turn in tiny.dialogue(f"{name}-{copy}", name)]
        for name in tiny.NAMES
        for copy in range(4)
    ]
    train(recipe, Corpus.read(recipe, lambda _: dialogues), folder, device="cpu")
    return folder


@pytest.fixture(scope="session")
def tiny_checkpoint(backbones, tmp_path_factory):
    """A generator and a gate that know the copy task of `tiny.dialogue`."""
    schedule = {"lora_rank": 0, "learning_rate": 5e-3, "checks": 1}
    return _trained_on_the_copy_task(
        tmp_path_factory.mktemp("checkpoint"),
        sources=[{"input": "copy task"}],
        generator={"backbone": backbones["llama"], "epochs": 24, **schedule},
        gate={"backbone": backbones["bert"], "epochs": 30, "augmentation": {}, **schedule},
    )


@pytest.fixture(scope="session")
def editor_checkpoint(tiny_checkpoint, tmp_path_factory):
    """The same, whose gate has gained an editor."""
    return _trained_on_the_copy_task(
        tmp_path_factory.mktemp("editor"),
        sources=[{"input": "copy task", "generator_passes": 0}],
        start_from=str(tiny_checkpoint),
        gate={"editor": True, "epochs": 12, "augmentation": {}, "learning_rate": 3e-3, "checks": 1},
    )


@pytest.fixture
def llm(monkeypatch):
    from tests.llm_server import MockLLM

    for variable in ("CGM_LLM_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with MockLLM() as server:
        yield server
