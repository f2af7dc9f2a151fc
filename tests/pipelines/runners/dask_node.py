"""`dask scheduler` or `dask worker`, with a record of what the worker does.

Run as `python -m tests.pipelines.runners.dask_node EVENTS_FOLDER scheduler|worker FLAGS...`.
"""

import os
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.pipelines.support import share_boto_session, stay_on_loopback


def record(events, kind):
    with (events / kind).open("a") as file:
        print(os.getpid(), file=file)


def recorded(events, kind):
    return (events / kind).read_text().split() if (events / kind).exists() else []


def watch_worker(events):
    from cgm_core import Rewriter
    from pipelines import files

    load, write = Rewriter.load, files.write_bytes

    def recorded_load(*arguments, **keywords):
        record(events, "loads")
        return load(*arguments, **keywords)

    def recorded_write(path, data):
        if "/rewrites/" not in path:
            write(path, data)
            return
        with suppress(FileNotFoundError):
            (events / "kill").unlink()  # only one worker can take it
            record(events, "killed")
            os.kill(os.getpid(), signal.SIGKILL)
        write(path, data)
        record(events, "writes")
        # A tiny part takes no time, so the first worker could take them all before the second.
        deadline = time.monotonic() + 120
        while (events / "wait").exists() and time.monotonic() < deadline:
            if len(set(recorded(events, "writes"))) == 2:
                break
            time.sleep(0.05)

    Rewriter.load, files.write_bytes = recorded_load, recorded_write


if __name__ == "__main__":
    from distributed.cli import dask_scheduler, dask_worker

    stay_on_loopback(pytest.MonkeyPatch())
    events, role, *flags = sys.argv[1:]
    if role == "worker":
        share_boto_session(pytest.MonkeyPatch())
        watch_worker(Path(events))
    (dask_worker if role == "worker" else dask_scheduler).main(flags)
