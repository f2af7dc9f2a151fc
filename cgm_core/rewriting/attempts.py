"""A model's candidate as edits that have been checked, with the evidence for them."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from cgm_core.generators.editor.reading import content_roots
from cgm_core.generators.protocol import Candidate
from cgm_core.rewriting.confidence import Evidence
from cgm_core.text.checks.possessives import turn_possessives
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.faithfulness import is_acceptable
from cgm_core.text.salvage import salvage
from cgm_core.text.words import content_stems
from schemas import Edit, Example
from schemas.checkpoint import Faithfulness


class Attempt(NamedTuple):
    edits: tuple[Edit, ...]  # to the text that the model read
    is_faithful: bool
    evidence: Evidence
    added: frozenset[str]  # the roots of its new content words

    @property
    def is_usable(self) -> bool:
        return bool(self.edits) and self.is_faithful

    def beside(self, other: "Attempt") -> "Attempt":
        """With what another model made of the same turn as further evidence."""
        both = len(self.added) + len(other.added)
        agreement = 2 * len(self.added & other.added) / both if both else 0.0
        unchanged = other.evidence.unchanged if self.evidence.by_editor else self.evidence.unchanged
        evidence = self.evidence._replace(agreement=agreement, unchanged=unchanged)
        return self._replace(evidence=evidence)

    def given(self, need: float | None, relevance: Mapping[str, float] | None) -> "Attempt":
        """With what the gate's pass said of the turn, and of the words that it might gain."""
        evidence = self.evidence._replace(need=need)
        if relevance is not None:
            held = sum(relevance.get(root, 0.0) for root in self.added)
            evidence = evidence._replace(
                aim=held / max(len(self.added), 1), reach=held / (sum(relevance.values()) or 1)
            )
        return self._replace(evidence=evidence)


def attempt(
    dialogue: Example,
    candidate: Candidate,
    rule: Faithfulness,
    *,
    by_editor: bool = False,
    may_salvage: bool = False,
    is_visible: Callable[[str], bool] = lambda word: True,
) -> Attempt:
    text = dialogue.text
    accepts = partial(is_acceptable, dialogue, rule=rule)
    edits = turn_possessives(dialogue, find_edits(text, candidate.text, is_visible))
    rewrite = apply_edits(text, edits)
    is_faithful = not edits or (candidate.ended and accepts(rewrite))
    salvaged = None if is_faithful or not may_salvage else salvage(dialogue, rewrite, accepts)
    if salvaged:
        edits, rewrite, is_faithful = find_edits(text, salvaged), salvaged, True
    evidence = Evidence(
        candidate.probabilities,
        changed=bool(edits),
        need=None,
        unchanged=candidate.unchanged,
        added_words=len(content_stems(rewrite) - content_stems(text)),
        by_editor=by_editor,
        salvaged=bool(salvaged),
    )
    added = frozenset(content_roots(rewrite) - content_roots(text))
    return Attempt(edits, is_faithful, evidence, added)
