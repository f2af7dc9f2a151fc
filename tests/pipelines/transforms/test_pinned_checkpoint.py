import shutil

from cgm_core.checkpoint.contents import DEFAULT_CHECKPOINT, fingerprint, locate
from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint
from schemas.settings import RewriteSettings


def test_only_a_checkpoint_takes_the_name_default_over(tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = tmp_path / "default"
    own.mkdir()  # as a run's output may be called
    assert locate("default") == DEFAULT_CHECKPOINT
    assert PinnedCheckpoint.check("default", RewriteSettings()) == PinnedCheckpoint(
        "default", fingerprint(DEFAULT_CHECKPOINT)
    )

    shutil.copytree(tiny_checkpoint, own, dirs_exist_ok=True)
    assert locate("default").resolve() == own
    assert PinnedCheckpoint.check("default", RewriteSettings()) == PinnedCheckpoint(
        str(own), fingerprint(tiny_checkpoint)
    )
