"""Candidates in; edits, a fault and evidence out. Every model's candidates pass this way."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from cgm_core.candidates import Candidate
from cgm_core.generators.editor.reading import content_roots
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.words import content_stems
from cgm_core.verification.checks.possessives import turn_possessives
from cgm_core.verification.evidence import Evidence
from cgm_core.verification.rules import CUT_OFF, Fault, find_fault, find_llm_fault, find_secret
from cgm_core.verification.verifier import Verifier
from schemas import Edit, Example
from schemas.checkpoint import Faithfulness


@dataclass(frozen=True)
class Case:
    """A turn, and what the models made of it."""

    dialogue: Example  # all that was said, for the rules
    model_input: Example  # as the models read it, for the verifier
    secrets: frozenset[str] = frozenset()
    need: float | None = None
    relevance: Mapping[str, float] | None = None
    proposal: Candidate | None = None  # the editor's
    generated: tuple[Candidate, ...] = ()  # the generator's, or the LLM's
    by_llm: bool = False


class Finding(NamedTuple):
    edits: tuple[Edit, ...]  # to the text that the model read
    fault: Fault | None
    evidence: Evidence

    @property
    def is_usable(self) -> bool:
        return bool(self.edits) and not self.fault


class Examiner:
    """`is_visible` tells whether the local generator can write a word back."""

    def __init__(
        self,
        rule: Faithfulness,
        verifier: Verifier | None = None,
        is_visible: Callable[[str], bool] = lambda word: True,
    ) -> None:
        self._rule, self._verifier, self._is_visible = rule, verifier, is_visible

    def examine(self, cases: Sequence[Case]) -> list[list[Finding]]:
        """For each turn, the generator's findings and then the editor's."""
        found = [self._checked(case) for case in cases]
        if not self._verifier:
            return found
        # The editor and the generator often agree, and their rewrite is scored once.
        usable = [list(dict.fromkeys(f.edits for f in own if f.is_usable)) for own in found]
        turns = [
            (case.model_input, edits) for case, edits in zip(cases, usable, strict=True) if edits
        ]
        scores = iter(self._verifier.score(turns))
        for findings, edits in zip(found, usable, strict=True):
            scored = dict(zip(edits, next(scores), strict=True)) if edits else {}
            for index, finding in enumerate(findings):
                if finding.is_usable:
                    sound, completes = scored[finding.edits]
                    evidence = finding.evidence._replace(verifier=sound, completes_turn=completes)
                    findings[index] = finding._replace(evidence=evidence)
        return found

    def _checked(self, case: Case) -> list[Finding]:
        if any(math.isnan(sum(candidate.probabilities)) for candidate in case.generated):
            raise FloatingPointError("the model's output is not a number")
        own = [self._finding(case, one) for one in case.generated if not one.is_proposal]
        if case.proposal is None:
            return own
        edited = self._finding(case, case.proposal, by_editor=True)
        if not own:
            return [edited]

        def agreement(finding: Finding) -> float:
            first, second = (_added_roots(case, one.edits) for one in (finding, edited))
            return 2 * len(first & second) / (len(first) + len(second) or 1)

        rescored = next((one for one in case.generated if one.is_proposal), None)
        evidence = edited.evidence._replace(
            agreement=agreement(own[0]),
            unchanged=own[0].evidence.unchanged,
            rescored=math.prod(rescored.probabilities) if rescored else None,
        )
        own = [f._replace(evidence=f.evidence._replace(agreement=agreement(f))) for f in own]
        return [*own, edited._replace(evidence=evidence)]

    def _finding(self, case: Case, candidate: Candidate, by_editor: bool = False) -> Finding:
        text = case.dialogue.text
        if case.by_llm:
            edits = find_edits(text, candidate.text)
        else:
            visible = (lambda word: True) if by_editor else self._is_visible
            edits = turn_possessives(case.dialogue, find_edits(text, candidate.text, visible))
        rewrite = apply_edits(text, edits)
        evidence = Evidence(
            candidate.probabilities,
            changed=bool(edits),
            need=case.need,
            unchanged=candidate.unchanged,
            added_words=len(content_stems(rewrite) - content_stems(text)),
            by_editor=by_editor,
            text_words=len(text.split()),
            edits=len(edits),
            replaced_words=sum(len(text[edit.start : edit.end].split()) for edit in edits),
            opens_turn=bool(edits) and edits[0].start == 0,
        )
        if case.relevance is not None:
            added = _added_roots(case, edits)
            held = sum(case.relevance.get(root, 0.0) for root in sorted(added))
            evidence = evidence._replace(
                aim=held / max(len(added), 1), reach=held / (sum(case.relevance.values()) or 1)
            )
        return Finding(edits, self._fault(case, candidate, rewrite) if edits else None, evidence)

    def _fault(self, case: Case, candidate: Candidate, rewrite: str) -> Fault | None:
        if fault := find_secret(case.dialogue.text, rewrite, case.secrets):
            return fault
        if not candidate.ended:
            return CUT_OFF
        return (find_llm_fault if case.by_llm else find_fault)(case.dialogue, rewrite, self._rule)


def _added_roots(case: Case, edits: Sequence[Edit]) -> set[str]:
    text = case.dialogue.text
    return content_roots(apply_edits(text, edits)) - content_roots(text)
