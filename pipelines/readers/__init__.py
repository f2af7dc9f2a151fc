"""Log files in, `Turn` or `Rejected` out. Plain functions: no pipeline and no model."""

from pipelines.readers.dialogues import read_dialogues
from pipelines.readers.settings import ReadSettings

__all__ = ["ReadSettings", "read_dialogues"]
