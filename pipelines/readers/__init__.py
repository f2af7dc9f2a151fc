"""Log files in, `Turn` or `Rejected` out. Plain functions: no pipeline and no model."""

from pipelines.readers.dialogues import (
    assemble,
    count_duplicates,
    read_dialogues,
    reject_if_too_long,
)
from pipelines.readers.planning import plan_reading
from pipelines.readers.reading import ReadCounts, read_split
from pipelines.readers.records import UNNUMBERED
from pipelines.readers.settings import ReadSettings
from pipelines.readers.split import Split

__all__ = [
    "UNNUMBERED",
    "ReadCounts",
    "ReadSettings",
    "Split",
    "assemble",
    "count_duplicates",
    "plan_reading",
    "read_dialogues",
    "read_split",
    "reject_if_too_long",
]
