"""A text file that is one dialogue, written as `Speaker: words`."""

from collections.abc import Iterator

from pipelines.readers.fields.speakers import mapped_roles
from pipelines.readers.fields.transcripts import is_dialogue, parse_transcript
from pipelines.readers.filetypes.text_files import BYTE_ORDER_MARK, open_text
from pipelines.readers.limits import MAX_RECORD_BYTES
from pipelines.readers.records import Entry, fault_in
from pipelines.readers.settings import ReadSettings
from pipelines.readers.split import Split


def is_transcript(head: str, settings: ReadSettings) -> bool:
    """A table whose cells hold transcripts has a header above them."""
    mapped = mapped_roles(settings)
    transcript = parse_transcript(head, mapped)
    if not is_dialogue(transcript, mapped):
        return False
    first = transcript.utterances[0]
    title = "" if first.speaker or first.time else head.partition("\n")[0]
    return not any(delimiter in title.replace(", ", "") for delimiter in ",;\t|")


def entries(split: Split) -> Iterator[Entry]:
    with open_text(split) as stream:
        text = stream.read(MAX_RECORD_BYTES + 1).removeprefix(BYTE_ORDER_MARK)
    if text.strip():
        yield 1, fault_in(text) or {"transcript": text}, text
