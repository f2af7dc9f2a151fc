"""Build the public sets from their sources on GitHub.

python -m recipes.corpora "$CGM_DATA" [--only camrest mudoco] [--sources build/sources]
"""

import argparse
import gzip
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from recipes.corpora.rows import fingerprint
from recipes.corpora.sets import NATIVE, SETS, UNBUILDABLE
from recipes.corpora.sources import Sources


def build(name: str, sources: Sources, path: Path) -> str:
    """Write one file, and say how it came out."""
    if name in NATIVE:
        _write(path, NATIVE[name](sources))
        return "copied"
    rows = [row for turns in SETS[name].build(sources) for row in turns]
    if not rows:
        raise ValueError("it gave no turns")
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
    _write(path, gzip.compress(lines, mtime=0) if path.suffix == ".gz" else lines)
    likeness = "the same as" if fingerprint(rows) == SETS[name].measured else "DIFFERS from"
    labelled = sum("reference" in row for row in rows)
    return f"{len(rows):,} turns, {labelled:,} labelled; {likeness} the set that was measured"


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f"_{path.name}")
    unfinished.write_bytes(content)
    unfinished.replace(path)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m recipes.corpora", description=__doc__)
    parser.add_argument("data", type=Path, help="a file that is already there is left as it is")
    parser.add_argument("--sources", type=Path, default="build/sources", help="for the downloads")
    parser.add_argument("--only", nargs="+", default=[""], help="files with this in their path")
    arguments = parser.parse_args(argv)
    names = [*SETS, *NATIVE, *UNBUILDABLE]
    if unknown := [part for part in arguments.only if not any(part in name for name in names)]:
        parser.error(f"no set is called {unknown[0]}; there are {', '.join(names)}")

    status = 0
    for name in (name for name in names if any(part in name for part in arguments.only)):
        if (arguments.data / name).exists():
            outcome = "already there"
        elif name in UNBUILDABLE:
            outcome = f"cannot be built: {UNBUILDABLE[name]}"
        else:
            try:
                outcome = build(name, Sources(arguments.sources), arguments.data / name)
            except OSError as error:
                status, outcome = 1, f"FAILED: {error}"
            except (LookupError, TypeError, ValueError) as error:
                status, outcome = 1, f"FAILED: its source is not in the expected shape: {error!r}"
        print(f"{name}: {outcome}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
