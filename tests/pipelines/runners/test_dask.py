"""A scheduler and two workers, each a process of its own with another working folder."""

import socket
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
from distributed import Client

from cgm_core.kernels import precision
from pipelines import evaluate
from pipelines.stages import chunks
from tests.pipelines.runners.dask_node import recorded
from tests.pipelines.support import (
    child_environment,
    error_line,
    read_json,
    rewrites_in,
    run,
    split_in_two_days,
    unplaced,
)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    events = tmp_path_factory.mktemp("dask")
    contact = str(events / "scheduler.json")
    shared = ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
    worker = ["worker", "--nthreads=1", "--no-nanny", "--memory-limit=0"]
    node = [sys.executable, "-m", "tests.pipelines.runners.dask_node", str(events)]
    processes = [
        subprocess.Popen(
            [*node, *role, *shared, "--scheduler-file", contact],
            cwd=events,
            env=child_environment(),
        )
        for role in (["scheduler", "--port=0"], worker, worker)
    ]
    try:
        with Client(scheduler_file=contact, timeout=300) as client:
            client.wait_for_workers(2, timeout=300)
            address = client.scheduler.address
        yield SimpleNamespace(
            events=events, flags=["--runner", "DaskRunner", "--dask_client_address", address]
        )
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_two_workers_on_s3_give_the_local_runners_rows(
    nodes, bucket, unbroken, log, tiny_checkpoint, tmp_path
):
    remote_log, model = bucket.upload(log, "log.jsonl"), bucket.upload(tiny_checkpoint, "model")
    (nodes.events / "wait").touch()
    assert run(remote_log, bucket.url("out"), model, *nodes.flags, *bucket.beam_flags) == 0
    (nodes.events / "wait").unlink()

    bucket.download("out", tmp_path)
    expected = [replace(row, source_file=remote_log) for row in rewrites_in(unbroken)]
    assert rewrites_in(tmp_path) == expected
    for name in "metrics.json", "manifest.json":
        assert read_json(tmp_path / name) == read_json(unbroken / name)
    loads, writes = recorded(nodes.events, "loads"), recorded(nodes.events, "writes")
    assert len(writes) == 6
    assert len(set(writes)) == 2
    assert sorted(loads) == sorted(set(writes))


def test_a_second_day_goes_on_and_is_scored(nodes, unbroken, log, tiny_checkpoint, tmp_path):
    logs, first, second = split_in_two_days(log, tmp_path / "logs"), tmp_path / "0", tmp_path / "1"
    assert run(logs / "0.jsonl", first, tiny_checkpoint) == 0
    for _ in "run", "checked":
        assert run(logs, second, tiny_checkpoint, "--after", first, *nodes.flags) == 0
    assert unplaced(rewrites_in(first) + rewrites_in(second)) == unplaced(rewrites_in(unbroken))
    both = [f"--input={first}", f"--input={second}", f"--output={tmp_path}"]
    assert evaluate.main([*both, *nodes.flags]) == 0
    assert read_json(tmp_path / "metrics.json") == read_json(unbroken / "metrics.json")


def test_a_worker_chooses_the_precision(nodes, log, tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setattr(precision, "native_precisions", lambda _: pytest.fail("the launcher chose"))
    assert run(log, tmp_path, tiny_checkpoint, "--precision=auto", *nodes.flags) == 0
    assert read_json(tmp_path / "run.json")["precision"] in ("bf16", "int8", "fp32")
    assert len(rewrites_in(tmp_path)) == 60


def test_a_workers_fault_is_one_line(nodes, log, tiny_checkpoint, tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/rewrites").write_text("in the way")
    assert run(log, tmp_path / "out", tiny_checkpoint, *nodes.flags) == 2
    assert f"cannot write {tmp_path}/out/rewrites/" in error_line(capsys)


# The last to use the cluster, because it leaves it one worker.
def test_a_killed_worker_loses_and_doubles_no_row(
    nodes, log, tiny_checkpoint, tmp_path, monkeypatch
):
    monkeypatch.setattr(chunks, "GROUP_BYTES", 2_000)
    logs = tmp_path / "logs"
    logs.mkdir()
    lines = log.read_text().splitlines(keepends=True)
    for number in range(5):
        (logs / f"{number}.jsonl").write_text("".join(lines[number::5]))
    assert run(logs, tmp_path / "local", tiny_checkpoint) == 0

    (nodes.events / "kill").touch()
    assert run(logs, tmp_path / "dask", tiny_checkpoint, *nodes.flags) == 0
    assert len(recorded(nodes.events, "killed")) == 1
    assert rewrites_in(tmp_path / "dask") == rewrites_in(tmp_path / "local")
    for name in "metrics.json", "manifest.json":
        assert read_json(tmp_path / "dask" / name) == read_json(tmp_path / "local" / name)


def test_no_scheduler_is_one_line_and_no_output(log, tiny_checkpoint, tmp_path, capsys):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*deaf.getsockname())
        dask = ["--runner=DaskRunner", "--dask_client_address", address]
        assert (
            run(log, tmp_path / "out", tiny_checkpoint, *dask, "--dask_connection_timeout=1") == 2
        )
    assert "no Dask scheduler answers" in error_line(capsys)
    assert not (tmp_path / "out").exists()
