from random import Random
from statistics import mean

import pytest

from cgm_core.rewriting.confidence import Evidence, confidence, need
from cgm_core.training.calibration import calibrate
from cgm_core.training.trials import Trial
from schemas import Turn
from schemas.recipe import Thresholds


def passes(evidence, calibration):
    return (
        evidence.need >= calibration.min_need
        and need(evidence.need, evidence.unchanged, calibration) >= calibration.min_need_to_edit
        and confidence(evidence, calibration) >= calibration.min_confidence
    )


def test_an_overconfident_generator_is_brought_to_its_true_rate():
    random = Random(0)
    trials = [
        Trial(Evidence((claimed,), True, 0.9), True, random.random() < true)
        for claimed, true in [(0.99, 0.7), (0.8, 0.2)] * 500
    ]
    calibration = calibrate(trials, Thresholds())
    for group in (trials[0::2], trials[1::2]):
        rate, evidence = mean(trial.right for trial in group), group[0].evidence
        assert confidence(evidence, calibration) == pytest.approx(rate, abs=0.02)
        ungated = evidence._replace(need=None)
        assert confidence(ungated, calibration) == pytest.approx(rate, abs=0.02)


def test_need_is_the_true_rate_given_the_models_that_ran():
    trials = [
        Trial(Evidence((0.5,), True, 0.9, unchanged), index < needy, True)
        for unchanged, needy in [(0.1, 400), (0.8, 100)]
        for index in range(500)
    ]
    calibration = calibrate(trials, Thresholds())
    assert need(0.9, None, calibration) == pytest.approx(0.5, abs=0.02)
    assert need(0.9, 0.1, calibration) == pytest.approx(0.8, abs=0.02)
    assert need(None, 0.8, calibration) == pytest.approx(0.2, abs=0.02)


def test_thresholds_shut_out_the_rewrites_that_do_harm():
    good, harmful = Evidence((0.9,), True, 0.8), Evidence((0.9,), True, 0.3)
    trials = [Trial(good, True, True, True), Trial(harmful, False, False)] * 50
    calibration = calibrate(trials, Thresholds())
    assert passes(good, calibration) and not passes(harmful, calibration)


@pytest.mark.parametrize(
    ("goals", "doubtful_pass"),
    [
        ({"left_alone": 0.7}, True),
        ({"left_alone": 0.9}, False),
        ({"on_target": 0.9}, False),
        ({}, False),
    ],
)
def test_thresholds_fix_as_many_turns_as_the_goals_allow(goals, doubtful_pass):
    sure, doubtful, complete = (Evidence((0.9,), True, need) for need in (0.9, 0.5, 0.1))
    trials = [Trial(sure, True, True, True)] * 50 + [Trial(complete, False, False)] * 80
    trials += [Trial(doubtful, True, True, True), Trial(doubtful, False, False)] * 20
    calibration = calibrate(trials, Thresholds(**goals))
    assert passes(sure, calibration) and not passes(complete, calibration)
    assert passes(doubtful, calibration) == doubtful_pass


@pytest.mark.parametrize(
    ("reference", "needed", "right", "fixed"),
    [
        ("Who is Ada Byron?", True, True, True),
        ("Who is the poet Ada Byron?", True, True, True),
        ("Who is she?", False, False, False),
        ("Who is Bo Diddley?", True, False, False),
    ],
)
def test_a_rewrite_is_right_when_on_target(reference, needed, right, fixed):
    turn = Turn(dialogue_id="d", turn_index=2, text="Who is she?", reference=reference)
    trial = Trial.of(turn, "Who is Ada Byron?", Evidence((1.0,), True, None))
    assert (trial.needed, trial.right, trial.fixed) == (needed, right, fixed)
