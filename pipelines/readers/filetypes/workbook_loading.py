"""Opening a workbook with the escapes of its text intact."""

from typing import IO, Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import iterparse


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
    reader.read()
    return reader.wb
