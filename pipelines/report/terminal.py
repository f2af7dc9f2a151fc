"""Text for a terminal, which users' words cannot steer."""

# The joiners that emoji and several scripts need, and the no-break and ideographic spaces.
_HARMLESS = "\u200c\u200d\u00a0\u202f\u3000"


def printable(text: str) -> str:
    """One line, in which control characters are written as escapes."""
    return "".join(
        ascii(char)[1:-1] if not char.isprintable() and char not in _HARMLESS else char
        for char in text
    )
