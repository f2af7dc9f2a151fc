"""Which code is running. The version alone would not tell two checkouts apart."""

import hashlib
from functools import cache
from pathlib import Path

VERSION = "0.3.0"
PACKAGES = ("schemas", "cgm_core", "pipelines")


@cache
def code_version() -> str:
    """Such as `0.3.0+3f9a1c07e2b4`: the release, and a hash of its source."""
    root, digest = Path(__file__).parents[2], hashlib.sha256()
    sources = (path for package in PACKAGES for path in (root / package).rglob("*.py"))
    for name in sorted(path.relative_to(root).as_posix() for path in sources):
        # As text, so that a checkout with Windows line ends is the same code.
        digest.update(f"{name}\0{(root / name).read_text(encoding='utf-8')}\0".encode())
    return f"{VERSION}+{digest.hexdigest()[:12]}"
