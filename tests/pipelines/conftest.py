import sys
import uuid
from dataclasses import dataclass

import pytest

from tests.pipelines.support import (
    copy_task,
    run,
    share_boto_session,
    stay_on_loopback,
    write_log,
)


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    attempts = stay_on_loopback(monkeypatch)
    yield
    if beam := sys.modules.get("apache_beam.io.filesystems"):
        beam.FileSystems.set_options(None)
    assert not attempts


@pytest.fixture(scope="session")
def log(tmp_path_factory):
    return write_log(tmp_path_factory.mktemp("logs") / "log.jsonl", copy_task())


@pytest.fixture(scope="session")
def unbroken(log, tiny_checkpoint, tmp_path_factory):
    """The output of a plain local run on `log`, in six parts."""
    output = tmp_path_factory.mktemp("unbroken")
    assert run(log, output, tiny_checkpoint, "--runner", "DirectRunner") == 0
    return output


@dataclass
class Bucket:
    client: object
    name: str
    beam_flags: list

    def url(self, key):
        return f"s3://{self.name}/{key}"

    def upload(self, path, key):
        for file in path.rglob("*") if path.is_dir() else [path]:
            if file.is_file():
                name = f"{key}/{file.relative_to(path)}" if path.is_dir() else key
                self.client.put_object(Bucket=self.name, Key=name, Body=file.read_bytes())
        return self.url(key)

    def download(self, prefix, folder):
        for found in self.client.list_objects_v2(Bucket=self.name, Prefix=prefix)["Contents"]:
            path = folder / found["Key"].removeprefix(prefix + "/")
            path.parent.mkdir(parents=True, exist_ok=True)
            self.client.download_file(self.name, found["Key"], str(path))
        return folder


@pytest.fixture
def bucket(monkeypatch):
    """An empty bucket of an S3 server on loopback, which only Beam's flags lead to."""
    import boto3
    from moto.server import ThreadedMotoServer

    share_boto_session(monkeypatch)
    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = "http://{}:{}".format(*server.get_host_and_port())
    keys = {"access_key_id": "test", "secret_access_key": "test"}
    place = {"endpoint_url": endpoint, "region_name": "us-east-1"}
    client = boto3.client("s3", **place, **{f"aws_{name}": key for name, key in keys.items()})
    name = uuid.uuid4().hex
    client.create_bucket(Bucket=name)
    yield Bucket(client, name, [f"--s3_{flag}={value}" for flag, value in (keys | place).items()])
    server.stop()
