"""Files of public repositories, each downloaded once."""

import json
from http.client import HTTPException
from pathlib import Path
from typing import Any, NamedTuple
from urllib.request import urlopen

RAW_FILES = "https://raw.githubusercontent.com"


class Repository(NamedTuple):
    """`revision` is a commit where later ones may have moved or removed the files."""

    name: str
    revision: str = "HEAD"


class Sources:
    """A file lies at `folder/OWNER/REPOSITORY/PATH`, where it may also be put by hand."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def bytes(self, repository: Repository, path: str) -> bytes:
        kept = self._folder / repository.name / path
        if not kept.exists():
            _download(f"{RAW_FILES}/{repository.name}/{repository.revision}/{path}", kept)
        return kept.read_bytes()

    def json(self, repository: Repository, path: str) -> Any:
        return json.loads(self.bytes(repository, path))

    def lines(self, repository: Repository, path: str) -> list[str]:
        lines = self.bytes(repository, path).splitlines()
        return [line.decode("utf-8-sig") for line in lines if line.strip()]

    def json_lines(self, repository: Repository, path: str) -> list[Any]:
        return [json.loads(line) for line in self.lines(repository, path)]


def _download(url: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"_{path.name}")
    try:
        with urlopen(url, timeout=60) as response:
            unfinished.write_bytes(response.read())
    except (OSError, HTTPException) as error:
        raise OSError(f"cannot fetch {url} ({error}); save it as {path}") from error
    unfinished.replace(path)
