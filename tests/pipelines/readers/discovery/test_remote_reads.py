"""Requests and bytes, counted under Beam's own reader of GCS."""

import threading
from types import SimpleNamespace

import pytest

from pipelines import files
from pipelines.readers import ReadSettings
from pipelines.readers.discovery.planning import plan_reading
from pipelines.readers.reading import read_split

LOG = (b'{"chat_id": 1, "role": "user", "text": "' + b"x" * 1000 + b'"}\n') * 1000


@pytest.fixture
def store(monkeypatch):
    from apache_beam.io.gcp.gcsio import BeamBlobReader

    store = SimpleNamespace(fetched=[], reads=0, on_open=lambda: None)

    def download_as_bytes(start, end, **_):
        store.fetched.append(len(LOG[start : end + 1]))
        return LOG[start : end + 1]

    class Counted(BeamBlobReader):
        def read(self, size=-1):
            store.reads += 1
            return super().read(size)

    def open_blob(path, **_):
        store.on_open()
        return Counted(SimpleNamespace(size=len(LOG), download_as_bytes=download_as_bytes))

    monkeypatch.setattr(files, "_stores", lambda: SimpleNamespace(open=open_blob))
    monkeypatch.setattr(files, "remote_matches", lambda path: {path: len(LOG)})
    return store


def test_planning_fetches_one_small_block_of_each_file_side_by_side(store):
    store.on_open = threading.Barrier(3, timeout=30).wait
    plan_reading([f"gs://logs/{name}.jsonl" for name in "abc"], ReadSettings())
    assert len(store.fetched) == 3 and max(store.fetched) < len(LOG) / 3


def test_a_split_of_json_lines_is_read_in_blocks(store):
    splits = plan_reading(["gs://logs/a.jsonl"], ReadSettings(), split_bytes=len(LOG) // 2)
    assert sum(1 for split in splits for _ in read_split(split)) == 1000
    assert store.reads < 10
