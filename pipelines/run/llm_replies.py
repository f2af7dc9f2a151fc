"""The LLM's replies in a run's folder, so that no resume or retried bundle pays for one twice.

A store cannot append. So each reply is a file, `llm/PART/KEY.json`, until its part is done, and
then they all become `llm/PART.json`.
"""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

from cgm_core.generators.llm.ledger import Ledger
from cgm_core.generators.llm.reply import Reply
from pipelines import files
from pipelines.run.folder import LLM
from pipelines.run.stored import PartFile

_REPLY = re.compile(r"[0-9a-f]{32}\.json")
_OWN = re.compile(rf"{LLM}/_?part-\d+-\d+(/_?[0-9a-f]{{32}})?\.json(\.[0-9a-f]{{32}})?")


def is_a_file_of_replies(name: str) -> bool:
    """`name` is relative to the run's folder. The file may be unfinished."""
    return bool(_OWN.fullmatch(name))


def shares_of(cap: int | None, parts: Mapping[str, int]) -> dict[str, int | None]:
    """Workers cannot count together, so each part has a share of the cap, by its turns."""
    if cap is None:
        return dict.fromkeys(parts)
    names, turns = sorted(parts), sum(parts.values()) or 1
    bounds = (cap * before // turns for before in accumulate(map(parts.__getitem__, names)))
    return {n: end - start for n, (start, end) in zip(names, pairwise([0, *bounds]), strict=True)}


def usage_of(part: PartFile) -> dict[str, Any]:
    """What was sent for a finished part, as sums; nothing where the run had no LLM."""
    path = f"{_folder_of(part)}.json"
    return dict(files.read_json(path)["usage"]) if files.exists(path) else {}


class PartLedger(Ledger):
    """Replies from earlier attempts are free, and count against the part's share of the cap."""

    def __init__(self, part: PartFile, most_turns: int | None) -> None:
        self._folder = _folder_of(part)
        self._whole = f"{self._folder}.json"
        stored = files.read_json(self._whole)["replies"] if files.exists(self._whole) else {}
        for name in filter(_REPLY.fullmatch, files.list_files(self._folder)):
            stored[name.removesuffix(".json")] = files.read_json(files.join(self._folder, name))
        self._replies = {key: Reply(**fields) for key, fields in stored.items()}
        super().__init__(None if most_turns is None else most_turns - len(stored))

    def find(self, key: str) -> Reply | None:
        return self._replies.get(key)

    def keep(self, key: str, reply: Reply) -> None:
        files.write_json(files.join(self._folder, f"{key}.json"), reply._asdict())
        self._replies[key] = reply

    def close(self) -> None:
        """The sums are of all that was paid for, whichever attempt asked for it."""
        paid = Ledger(None)
        for reply in self._replies.values():
            paid.count(reply)
        servers = Counter(reply.server for reply in self._replies.values())
        of_the_rows = {name: self.usage[name] for name in ("over_the_cap", "replaced", "unused")}
        usage = {**paid.usage, **of_the_rows, "servers": servers}
        replies = {key: reply._asdict() for key, reply in sorted(self._replies.items())}
        files.write_json(self._whole, {"usage": usage, "replies": replies})
        files.delete([files.join(self._folder, name) for name in files.list_files(self._folder)])
        if not files.is_remote(self._folder):
            with suppress(OSError):
                Path(self._folder).rmdir()


def _folder_of(part: PartFile) -> str:
    return files.join(part.root, LLM, part.name.removesuffix(".parquet"))
