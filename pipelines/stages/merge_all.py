"""Many values to one, without sending them all to one worker."""

import zlib
from collections.abc import Callable, Iterable
from typing import Any

import apache_beam as beam

_BRANCHES = 64


class MergeAll(beam.PTransform):
    """(name, value) pairs to the one merged value, or to nothing if there are none.

    Dask does not combine before a shuffle, and gets Beam's own `with_fanout` wrong.
    """

    def __init__(self, merge: Callable[[Iterable[Any]], Any]) -> None:
        super().__init__()
        self.merge = merge

    def expand(self, named_values: beam.PCollection) -> beam.PCollection:
        return (
            named_values
            | "Branch" >> beam.MapTuple(_on_branch)
            | "MergeBranch" >> beam.CombinePerKey(self.merge)
            | "Trunk" >> beam.MapTuple(_on_trunk)
            | "MergeTrunk" >> beam.CombinePerKey(self.merge)
            | beam.Values()
        )


def _on_branch(name: str, value: Any) -> tuple[int, Any]:
    return zlib.crc32(name.encode()) % _BRANCHES, value


def _on_trunk(_branch: int, value: Any) -> tuple[int, Any]:
    return 0, value
