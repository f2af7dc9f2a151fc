"""What a path says by itself. Apart from `storage`, since importing Beam takes seconds."""

import re

_SCHEME = re.compile(r"[a-zA-Z][-a-zA-Z0-9+.]*://")


def is_remote(path: str) -> bool:
    return bool(_SCHEME.match(path))
