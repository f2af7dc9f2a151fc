from cgm_core.rewriting.progress import ProgressEstimate
from schemas import Rewrite


def row(role="user", **outcome):
    said = {"dialogue_id": "a", "turn_index": 0, "text": "", "rewrite": ""}
    return Rewrite(**said, role=role, status="unchanged", **outcome)


def test_turns_that_cost_nothing_do_not_run_ahead_of_the_work():
    free = 20 * [row()] + 60 * [row("assistant")]
    gated, generated = 10 * [row(same_domain=True)], 10 * [row(confidence=0.5)]
    told = []
    pace = ProgressEstimate(free + gated + generated, ["user"], told.append)

    def percent_after(rows, waiting):
        for each in rows:
            pace.note(each)
        pace.report(waiting)
        return sum(told)

    assert percent_after(free, waiting=0) == 0
    assert percent_after(gated, waiting=10) < 20
    assert 50 <= percent_after(generated[:5], waiting=5) < 60
    assert percent_after(generated[5:], waiting=0) == 100
