"""The gate's two decisions, against the labels that bear on them."""

from collections.abc import Iterator

from cgm_core.metrics.basics import Counts, Figure, RunPrediction, share
from cgm_core.text.edits import find_edits


def count(prediction: RunPrediction) -> Counts:
    turn, previous_domain = prediction.turn, prediction.previous_domain
    if turn.same_domain is None:
        return {}
    counts: Counts = {}
    if turn.domain and previous_domain:
        # As in training, a turn that changes subject but points back still needs its history.
        points_back = bool(turn.reference and find_edits(turn.text, turn.reference))
        is_switch = turn.domain != previous_domain and not points_back
        is_right = turn.same_domain != is_switch
        counts |= {"gate.domains": 1, "gate.domains.right": int(is_right)}
        if is_switch:
            counts |= {"gate.switches": 1, "gate.switches.right": int(is_right)}
        if is_switch and not turn.reference:
            counts["gate.switches.unchecked"] = 1
    # The LLM's rows no longer show what the gate decided.
    is_local = turn.rewritten_by != "llm" and turn.reason != "llm_complete"
    if is_local and turn.reference and turn.status in ("rewritten", "unchanged", "abstained"):
        let_through = turn.confidence is not None or turn.status != "unchanged"
        needed = prediction.needs_rewrite
        counts |= {"gate.needs": 1, "gate.needs.right": int(let_through == needed)}
        if needed:
            counts |= {"gate.needed": 1, "gate.needed.right": int(let_through)}
    return counts


def figures(counts: Counts) -> Iterator[Figure]:
    yield share("gate_domain_accuracy", counts, "gate.domains.right", "gate.domains")
    yield share("gate_switch_recall", counts, "gate.switches.right", "gate.switches")
    yield share("gate_need_accuracy", counts, "gate.needs.right", "gate.needs")
    yield share("gate_need_recall", counts, "gate.needed.right", "gate.needed")
