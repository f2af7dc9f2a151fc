from random import Random
from statistics import mean

import pytest

from cgm_core.rewriting.confidence import Evidence, confidence
from cgm_core.training.calibration import Trial, calibrate
from schemas import Rewrite


def test_an_overconfident_generator_is_brought_to_its_true_rate():
    random = Random(0)
    trials = [
        Trial(Evidence((claimed,), True, 0.9), random.random() < true, 0.0)
        for claimed, true in [(0.99, 0.7), (0.8, 0.2)] * 500
    ]
    calibration = calibrate(trials)
    for group in (trials[0::2], trials[1::2]):
        rate, evidence = mean(trial.right for trial in group), group[0].evidence
        assert confidence(evidence, calibration) == pytest.approx(rate, abs=0.02)
        ungated = evidence._replace(need=None)
        assert confidence(ungated, calibration) == pytest.approx(rate, abs=0.02)


def test_thresholds_shut_out_the_rewrites_that_do_harm():
    good, harmful = Evidence((0.9,), True, 0.8), Evidence((0.9,), True, 0.3)
    calibration = calibrate([Trial(good, True, 1.0), Trial(harmful, False, -2.0)] * 50)

    def passes(evidence):
        sure = confidence(evidence, calibration) >= calibration.min_confidence
        return sure and evidence.need >= calibration.min_need

    assert passes(good) and not passes(harmful)


@pytest.mark.parametrize(
    ("reference", "right", "worth"),
    [("Who is Ada Byron?", True, 1), ("Who is she?", False, -2), ("Who is Bo Diddley?", False, -1)],
)
def test_a_needless_rewrite_costs_most(reference, right, worth):
    result = Rewrite(
        dialogue_id="d",
        turn_index=2,
        text="Who is she?",
        rewrite="Who is Ada Byron?",
        reference=reference,
        status="rewritten",
    )
    trial = Trial.of(result, Evidence((1.0,), True, None))
    assert (trial.right, trial.worth) == (right, worth)
