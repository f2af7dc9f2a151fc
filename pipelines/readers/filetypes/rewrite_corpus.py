"""Su et al.'s REWRITE: two turns of history, the text and its reference, between tab pairs."""

from collections.abc import Iterator

from pipelines.readers.filetypes.text_files import bounded_lines, open_text
from pipelines.readers.records import BadRecord, Entry, Record, fault_in
from pipelines.readers.split import Split


def entries(split: Split) -> Iterator[Entry]:
    with open_text(split) as stream:
        for number, line in enumerate(bounded_lines(stream), 1):
            if line.strip():
                raw = line.removesuffix("\n")
                yield number, fault_in(raw) or _record(raw), raw


def _record(line: str) -> Record | BadRecord:
    cells = [cell.strip() for cell in line.split("\t\t")]
    if len(cells) != 4 or line.strip().count("\t") != 6:
        return BadRecord("the line is not four fields between pairs of tabs")
    return {"context": cells[:2], "utterance": cells[2], "rewrite": cells[3]}
