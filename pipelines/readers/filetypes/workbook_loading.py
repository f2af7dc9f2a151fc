"""Opening a workbook with the escapes of its text intact, and with no text far over the limit."""

import io
import re
from typing import IO, Any
from zipfile import ZipFile

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse

from pipelines.readers import limits

_REST_OF_CHARACTER = re.compile(rb"[#\w]{0,9};|[\x80-\xbf]*")


class _Bounded(io.BufferedIOBase):
    """XML in which a text over the limit is cut short, and padded so that it stays over it."""

    def __init__(self, xml: IO[bytes]) -> None:
        self._xml, self._text_bytes = xml, 0

    def read(self, size: Any = -1) -> bytes:
        block = start = self._xml.read(size)
        if self._text_bytes > limits.MAX_RECORD_BYTES and b"<" not in block:
            while block and b"<" not in block:
                block = self._xml.read(size)
            ending = _REST_OF_CHARACTER.match(start)[0]  # type: ignore[index]
            block = ending + b"x" * self._text_bytes + block[block.find(b"<") :]
        tag = block.rfind(b"<")
        self._text_bytes = len(block) - tag if tag >= 0 else self._text_bytes + len(block)
        return block


class _Archive(ZipFile):
    def open(self, *arguments: Any, **options: Any) -> Any:
        return _Bounded(super().open(*arguments, **options))


class _Reader(ExcelReader):
    def read_strings(self) -> None:
        """openpyxl's own drops `x005F_`, which makes a typed `_x000D_` a carriage return."""
        if (table := self.package.find(SHARED_STRINGS)) is None:
            return
        with self.archive.open(table.PartName[1:]) as source:
            for _, node in iterparse(source):
                if node.tag == f"{{{SHEET_MAIN_NS}}}si":
                    self.shared_strings.append(Text.from_tree(node).content)
                    node.clear()


def load_workbook(stream: IO[bytes], data_only: bool = False) -> Any:
    reader = _Reader(stream, read_only=True, data_only=data_only)
    reader.archive = _Archive(stream)
    reader.read()
    return reader.wb
