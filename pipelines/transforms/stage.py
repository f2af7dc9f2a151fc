"""A job is a list of stages, which hand their work on through the output folder."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from pipelines.progress import Measure


@dataclass(frozen=True)
class Stage:
    """`pending` lists the inputs that `transform` has yet to see, once the stages before are done.

    Every transform is one line without branches or tagged outputs, which Dask gets wrong.
    """

    name: str
    pending: Callable[[], Sequence[Any]]
    transform: beam.PTransform
    measure: Measure | None = None
