"""A piece of a file that one worker reads, with all that was learnt from the file's start."""

from dataclasses import dataclass

from pipelines.readers.settings import ReadSettings


@dataclass(frozen=True, slots=True, kw_only=True)
class Split:
    """The records that begin in bytes `start` to `start + size` of the file."""

    path: str
    file_size: int
    start: int = 0
    size: int
    file_type: str
    shape: str = "turns"
    settings: ReadSettings
    description: str = ""  # the shape and the column mapping, in words

    @property
    def end(self) -> int:
        return self.start + self.size
