"""A Dask cluster, through Beam's DaskRunner."""

import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.dask import dask_runner
from distributed import Client, LocalCluster, Worker, WorkerPlugin

from pipelines.runners.base import Runner
from schemas.errors import InputError


class DaskRunner(Runner):
    def __init__(self, options: PipelineOptions) -> None:
        super().__init__(dask_runner.DaskRunner(), options)
        self.dask = options.view_as(dask_runner.DaskOptions)
        # Beam would pack 128 parts into a task, and so leave all workers but one idle.
        if not self.dask.npartitions and not self.dask.partition_size:
            self.dask.partition_size = 1

    @contextmanager
    def connected(self) -> Iterator[None]:
        with self._client() as client:
            plugin = f"cgm-file-systems-{uuid.uuid4().hex}"
            client.register_plugin(_FileSystemOptions(self.options), name=plugin)
            try:
                yield
            finally:
                client.unregister_worker_plugin(plugin)

    def wait(self, result: dask_runner.DaskRunnerResult) -> None:
        # Beam opens a client for each pipeline. Closing it also cancels what is left of the work.
        with result.client:
            result.wait_until_finish()

    @contextmanager
    def _client(self) -> Iterator[Client]:
        with ExitStack() as stack:
            dask = self.dask
            if not dask.address and not dask.scheduler_file:
                # One cluster for all the stages, where Beam would start one for each.
                cluster = LocalCluster(host="127.0.0.1", dashboard_address=None)
                dask.address = stack.enter_context(cluster).scheduler_address
                stack.callback(setattr, dask, "address", None)
            timeout = {"timeout": dask.timeout} if isinstance(dask.timeout, int) else {}
            try:
                client = Client(dask.address, scheduler_file=dask.scheduler_file, **timeout)
            except (OSError, ValueError) as error:
                where = dask.address or dask.scheduler_file
                raise InputError(f"no Dask scheduler answers at {where}: {error}") from error
            yield stack.enter_context(client)


class _FileSystemOptions(WorkerPlugin):
    """Beam does not give Dask's workers the options that s3:// and gs:// paths need."""

    def __init__(self, options: PipelineOptions) -> None:
        self.options = options

    def setup(self, worker: Worker) -> None:
        FileSystems.set_options(self.options)
