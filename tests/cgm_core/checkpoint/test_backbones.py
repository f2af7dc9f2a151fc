"""The hub's own client runs here, offline, over a cache that each test fills."""

import json
import shutil

import pytest
from huggingface_hub import constants

from cgm_core.checkpoint.backbones import describe, load_tokenizer
from schemas.checkpoint import Backbone
from schemas.errors import CheckpointError

NAME, PINNED, LATER = "tiny/bert", "a" * 40, "b" * 40


@pytest.fixture
def publish(backbones, tmp_path, monkeypatch):
    """Puts a revision in the cache as the main branch, with these settings in its tokenizer."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    repository = tmp_path / "models--tiny--bert"
    (repository / "refs").mkdir(parents=True)

    def publish(revision, **settings):
        folder = shutil.copytree(backbones["bert"], repository / "snapshots" / revision)
        config = folder / "tokenizer_config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | settings, indent=1))
        (repository / "refs/main").write_text(revision)
        return folder

    return publish


def of_format_1(backbone):
    return Backbone(name=backbone.name, sha256=backbone.sha256, revision=backbone.revision)


@pytest.mark.parametrize("stored", [lambda backbone: backbone, of_format_1])
def test_the_pinned_revision_is_used_when_main_has_moved_on(publish, stored):
    publish(PINNED, model_max_length=11)
    backbone = stored(describe(NAME))
    publish(LATER, model_max_length=22)
    assert load_tokenizer(backbone).model_max_length == 11


@pytest.mark.parametrize("stored", [lambda backbone: backbone, of_format_1])
def test_main_will_do_where_only_it_can_be_had_and_its_files_are_the_same(publish, stored):
    pinned = publish(PINNED, model_max_length=11)
    backbone = stored(describe(NAME))
    shutil.rmtree(pinned)
    (publish(LATER, model_max_length=11) / "eval_results.json").write_text("{}")
    assert load_tokenizer(backbone).model_max_length == 11


def test_a_changed_tokenizer_on_main_is_refused(publish):
    pinned = publish(PINNED, model_max_length=11)
    backbone = describe(NAME)
    shutil.rmtree(pinned)
    publish(LATER, model_max_length=22)
    with pytest.raises(CheckpointError, match="tiny/bert is not as .* in tokenizer_config.json$"):
        load_tokenizer(backbone)


def test_a_new_tokenizer_file_is_a_change_and_new_line_ends_are_not(publish):
    folder = publish(PINNED, model_max_length=11)
    backbone, config = describe(NAME), folder / "tokenizer_config.json"
    config.write_text(config.read_text(), newline="\r\n")
    assert load_tokenizer(backbone).model_max_length == 11
    (folder / "added_tokens.json").write_text("{}")
    with pytest.raises(CheckpointError, match="in added_tokens.json$"):
        load_tokenizer(backbone)


def test_a_backbone_that_cannot_be_had_is_named(publish):
    with pytest.raises(CheckpointError, match="tiny/bert is not a folder, and the hub did not"):
        load_tokenizer(Backbone(name=NAME, sha256="", revision=PINNED))
