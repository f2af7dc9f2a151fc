import shutil

import pytest

from cgm_core.checkpoint.contents import SHIPPED, fingerprint, locate
from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint
from schemas.settings import RewriteSettings


@pytest.mark.parametrize("name", ["default", "large"])
def test_only_a_checkpoint_takes_a_shipped_name_over(name, tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = tmp_path / name
    own.mkdir()  # as a run's output may be called
    assert locate(name) == SHIPPED[name]
    assert PinnedCheckpoint.check(name, RewriteSettings()) == PinnedCheckpoint(
        name, fingerprint(SHIPPED[name])
    )

    shutil.copytree(tiny_checkpoint, own, dirs_exist_ok=True)
    assert locate(name).resolve() == own
    assert PinnedCheckpoint.check(name, RewriteSettings()) == PinnedCheckpoint(
        str(own), fingerprint(tiny_checkpoint)
    )
