import hashlib
import os
import time

import pytest
from huggingface_hub import constants

from cgm_core.checkpoint import hashes

RIGHT = hashlib.sha256(b"weights").hexdigest()


@pytest.fixture
def readings(tmp_path, monkeypatch):
    """Grows each time that the weights in `tmp_path` are read."""
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(hashes, "LEAST_BYTES_REMEMBERED", 0)
    monkeypatch.setattr(hashes, "LEAST_AGE_SECONDS", 0.02)
    time.sleep(0.03)
    read, real = [], hashes.weight_hash
    monkeypatch.setattr(hashes, "weight_hash", lambda folder: read.append(folder) or real(folder))
    return read


def test_weights_are_read_once_and_have_no_other_hash(tmp_path, readings):
    assert hashes.has_weight_hash(tmp_path, RIGHT) and hashes.has_weight_hash(tmp_path, RIGHT)
    assert len(readings) == 1
    assert not hashes.has_weight_hash(tmp_path, "0" * 64)


def test_a_change_that_keeps_the_size_and_the_time_is_refused(tmp_path, readings):
    assert hashes.has_weight_hash(tmp_path, RIGHT)
    before = (path := tmp_path / "model.safetensors").stat()
    path.write_bytes(b"Weights")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not hashes.has_weight_hash(tmp_path, RIGHT)


@pytest.mark.parametrize("obstacle", ["a file just written", "no place for a cache"])
def test_weights_are_read_again_where_nothing_can_be_remembered(
    tmp_path, readings, monkeypatch, obstacle
):
    if obstacle == "a file just written":
        monkeypatch.setattr(hashes, "LEAST_AGE_SECONDS", 3600)
    else:
        (tmp_path / "cache").touch()
    assert hashes.has_weight_hash(tmp_path, RIGHT) and hashes.has_weight_hash(tmp_path, RIGHT)
    assert len(readings) == 2
