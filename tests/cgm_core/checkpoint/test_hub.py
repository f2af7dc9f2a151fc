import httpx2
import pytest
from huggingface_hub import constants

from cgm_core.checkpoint.hub import Pretrained, fetch
from schemas.errors import CheckpointError


def test_no_kernels_are_taken_from_the_hub(backbones, monkeypatch):
    from transformers import AutoModel, PreTrainedModel

    asked = []
    monkeypatch.setattr(PreTrainedModel, "set_use_kernels", lambda _, use, *a: asked.append(use))
    Pretrained(str(backbones["bert"])).model(AutoModel)
    assert asked == [False]


def test_a_proxys_refusal_is_one_line_unless_the_model_is_cached(tmp_path, monkeypatch):
    def refuse(*args, **kwargs):
        raise httpx2.ProxyError("403 Forbidden")

    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(httpx2.Client, "send", refuse)
    with pytest.raises(CheckpointError, match="tiny/bert .*: the proxy answered 403 Forbidden$"):
        fetch("tiny/bert")

    repository = tmp_path / "models--tiny--bert"
    (snapshot := repository / "snapshots" / ("a" * 40)).mkdir(parents=True)
    (snapshot / "config.json").write_text("{}")
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(snapshot.name)
    assert fetch("tiny/bert") == snapshot
