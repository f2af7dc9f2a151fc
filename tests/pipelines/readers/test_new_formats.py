"""A format is its own functions and one line in a table. Nothing else needs to know of it."""

import zipfile

from pipelines import files
from pipelines.readers import read_dialogues
from pipelines.readers.filetypes import FILE_TYPES, FileType
from pipelines.readers.filetypes.text_files import bounded_lines, open_text
from pipelines.readers.shapes import SHAPES, Shape


def script_entries(split):
    with open_text(split) as stream:
        for number, line in enumerate(bounded_lines(stream), 1):
            role, _, text = line.strip().partition(": ")
            yield number, {"dialogue_id": "a", "role": role, "text": text}, line


def archive_entries(split):
    with files.open_bytes(split.path) as stream, zipfile.ZipFile(stream) as archive:
        for number, name in enumerate(archive.namelist(), 1):
            yield number, {"dialogue_id": name, "text": archive.read(name).decode()}, None


def pair_turns(record, line, maker):
    said = [{"role": "user", "text": record["q"]}, {"role": "assistant", "text": record["a"]}]
    return [maker.turn(maker.id_at(line), i, line, values, {}) for i, values in enumerate(said)]


def said_in(folder):
    [dialogue], rejected = read_dialogues([str(folder)])
    assert not rejected
    return [(turn.role, turn.text) for turn in dialogue]


def test_a_file_type_of_text(write, tmp_path, monkeypatch):
    monkeypatch.setitem(FILE_TYPES, "script", FileType("Script", (".script",), script_entries))
    write("chat.script", "user: Hi.\nbot: Hello.\n")
    assert said_in(tmp_path) == [("user", "Hi."), ("assistant", "Hello.")]


def test_a_binary_file_type(tmp_path, monkeypatch):
    monkeypatch.setitem(FILE_TYPES, "a", FileType("A", (".arc",), archive_entries, is_text=False))
    with zipfile.ZipFile(tmp_path / "chat.arc", "w") as archive:
        archive.writestr("a", "Hi.")
    assert said_in(tmp_path) == [("user", "Hi.")]


def test_a_shape(write, tmp_path, monkeypatch):
    monkeypatch.setitem(SHAPES, "pairs", Shape("pairs", lambda row, _: "q" in row, pair_turns))
    write("chat.jsonl", [{"q": "Hi.", "a": "Hello."}])
    assert said_in(tmp_path) == [("user", "Hi."), ("assistant", "Hello.")]
