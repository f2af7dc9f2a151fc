"""The part of a history that the generator needs, by the editor's account."""

from collections.abc import Mapping, Sequence

from cgm_core.generators.editor.reading import content_roots
from cgm_core.text.words import SENTENCE_END

# Of the likeliest word's chance. A higher share is faster, and begins to lose referents.
LEAST_RELEVANCE = 0.3


def excerpt(
    history: Sequence[str], relevance: Mapping[str, float], proposed: frozenset[str]
) -> tuple[str, ...]:
    """The last sentence, and the latest one to hold each root that is proposed or relevant."""
    least = LEAST_RELEVANCE * max(relevance.values(), default=0.0)
    sought = {root for root, chance in relevance.items() if chance >= least} | proposed
    utterances: list[str] = []
    for utterance in reversed(history):
        kept: list[str] = []
        for sentence in reversed(SENTENCE_END.split(utterance)):
            if (found := content_roots(sentence) & sought) or not (utterances or kept):
                kept.insert(0, sentence)
                sought -= found
        if kept:
            utterances.insert(0, " ".join(kept))
    return tuple(utterances)
