"""Guesses at a rewrite's next tokens. They change the speed of decoding, never its result."""

from collections.abc import Sequence

from cgm_core.generators.search.tokens import Prompt, Segment

LONGEST_MATCH = 4


def draft(prompt: Prompt, output: Sequence[int], size: int) -> list[int]:
    """At first the whole text; then what comes after the output's ending in the prompt."""
    if not output:
        return prompt.text_ids

    def matched(place: int) -> int:
        pairs = zip(
            reversed(prompt.ids[: place + 1]), reversed(output[-LONGEST_MATCH:]), strict=False
        )
        return next((n for n, (a, b) in enumerate(pairs) if a != b), LONGEST_MATCH)

    places = [place for place, token in enumerate(prompt.ids[:-1]) if token == output[-1]]
    if not places:
        return []
    # Of equal matches the latest wins: the text before the history, new history before old.
    start = max(places, key=lambda place: (matched(place), place)) + 1
    end = start
    while end < start + size and prompt.segments[end] is not Segment.FRAME:
        end += 1
    return list(prompt.ids[start:end])
