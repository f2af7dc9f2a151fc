"""Logs to run on, and ways to look at what a run wrote."""

import functools
import json
import math
import os
import socket
from dataclasses import replace
from pathlib import Path

from pipelines.run.folder import REWRITES, RunFolder

REPOSITORY = Path(__file__).parents[2]
LOOPBACK = {"127.0.0.1", "::1", "localhost"}


def copy_task(dialogues=12):
    """Rows that the tiny checkpoint can rewrite: five to a dialogue."""
    from tests import tiny

    names = [tiny.NAMES[number % len(tiny.NAMES)] for number in range(dialogues)]
    return [row for i, name in enumerate(names) for row in tiny.dialogue(f"d{i:03d}", name)]


def write_log(path, rows):
    """A row is a dict, or the bytes of a line."""
    lines = (row if isinstance(row, bytes) else json.dumps(row).encode() for row in rows)
    path.write_bytes(b"".join(line + b"\n" for line in lines))
    return path


def flags(log, output, model, *more):
    """Two dialogues of the copy task to a part, in the type that gives every CPU the same rows."""
    paths = ["--input", log, "--output", output, "--model", model]
    return [str(flag) for flag in (*paths, "--part-size", 10, "--precision", "fp32", *more)]


def run(log, output, model, *more):
    from pipelines import rewrite  # and so Beam, which the readers' tests need not wait for

    return rewrite.main(flags(log, output, model, *more))


class Near(float):
    """The last digits of a model's output move with the CPU and the number of threads."""

    def __eq__(self, other):
        if not isinstance(other, int | float):
            return NotImplemented
        return math.isclose(self, other, rel_tol=1e-4)

    __hash__ = None


def rewrites_in(output):
    folder = RunFolder(str(output))
    found = [row for part in folder.parts(REWRITES) for row in folder.read_rewrites(part)]
    found = [
        replace(r, confidence=r.confidence and Near(r.confidence), need=r.need and Near(r.need))
        for r in found
    ]
    return sorted(found, key=lambda row: (row.dialogue_id, row.turn_index))


def read_json(path):
    return json.loads(path.read_text(), parse_float=Near)


def stamps(folder):
    """Tells a file that was written again from one that was left alone."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.stat().st_ino for path in files}


def error_line(capsys):
    """The one line that a refused command ends with."""
    printed = capsys.readouterr().err
    assert "Traceback" not in printed
    [line] = [line for line in printed.splitlines() if line.startswith("error: ")]
    assert printed.endswith(line + "\n")
    return line


def as_if_on(monkeypatch, *cpu_features):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: dict.fromkeys(cpu_features, True))


def loaded_precisions(monkeypatch):
    """A list that hears of the precision at which each worker loads the model."""
    from pipelines.transforms.pinned_checkpoint import PinnedCheckpoint

    loaded, load = [], PinnedCheckpoint.load

    def recorded(model, settings):
        loaded.append(settings.precision)
        return load(model, settings)

    monkeypatch.setattr(PinnedCheckpoint, "load", recorded)
    return loaded


def child_environment():
    return os.environ | {"PYTHONPATH": str(REPOSITORY), "OMP_NUM_THREADS": "1"}


def share_boto_session(monkeypatch):
    """Beam opens a session for every request, which reads all of S3's API from disk again."""
    import boto3

    monkeypatch.setattr(boto3.session, "Session", functools.cache(boto3.session.Session))


def stay_on_loopback(monkeypatch):
    """Stop every attempt to reach another machine, and list them: a client may hide the error."""
    attempts = []

    def guarded(original, host_of):
        def call(*arguments, **keywords):
            host = host_of(*arguments, **keywords)
            if host and host not in LOOPBACK:
                attempts.append(host)
                raise AssertionError(f"a test tried to reach {host}")
            return original(*arguments, **keywords)

        return call

    def peer(_socket, address):
        return address[0] if isinstance(address, tuple) else None

    def name(host, *_, **__):
        return host

    monkeypatch.setattr(socket.socket, "connect", guarded(socket.socket.connect, peer))
    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, name))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for variable in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(variable)
    return attempts


def split_in_two_days(log, folder):
    """Every chat of the copy task crosses midnight, just before it needs its history."""
    rows = list(map(json.loads, log.read_text().splitlines()))
    folder.mkdir()
    for day in 0, 1:
        write_log(folder / f"{day}.jsonl", [row for row in rows if (row["turn_index"] > 1) == day])
    return folder


def unplaced(rewrites):
    """But for where they were read."""
    rows = (replace(row, source_file=None, source_line=None) for row in rewrites)
    return sorted(rows, key=lambda row: (row.dialogue_id, row.turn_index))
