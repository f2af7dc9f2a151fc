import json

import pytest

from pipelines.readers import ReadSettings, read_dialogues


@pytest.fixture
def write(tmp_path):
    """Write bytes, text, or a list of records as JSON Lines."""

    def write(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    return write


@pytest.fixture
def read(write):
    """The turns and the rejections of one file."""

    def read(name, content, **settings):
        dialogues, rejected = read_dialogues([write(name, content)], ReadSettings(**settings))
        return [turn for dialogue in dialogues for turn in dialogue], rejected

    return read


@pytest.fixture
def said(write):
    """Each dialogue of a file with no rejections, as `role: text` of the turns that have a text."""

    def said(name, content, **settings):
        dialogues, rejected = read_dialogues(write(name, content), ReadSettings(**settings))
        assert not rejected
        spoken = ([f"{t.role}: {t.text}" for t in turns if t.text] for turns in dialogues)
        return [turns for turns in spoken if turns]

    return said
