from random import Random
from statistics import mean

import pytest

from cgm_core.training.calibration import calibrate
from cgm_core.training.data.verdicts import Verdicts
from cgm_core.training.trials import Grade, Trial
from cgm_core.verification.confidence import confidence, need
from cgm_core.verification.evidence import Evidence
from cgm_core.verification.examination import Finding
from schemas import Edit, Turn
from schemas.checkpoint import Calibration
from schemas.recipe import Thresholds
from schemas.verdicts import JudgedRewrite

NAMING = (Edit(7, 10, "Ada Byron"),)


def trial_of(evidence, needed, right, fixed=False):
    return Trial(needed, (Finding(NAMING, None, evidence),), (Grade(right, fixed),))


def passes(evidence, calibration):
    return (
        evidence.need >= calibration.min_need
        and need(evidence.need, evidence.unchanged, calibration) >= calibration.min_need_to_edit
        and confidence(evidence, calibration) >= calibration.min_confidence
    )


def test_an_overconfident_generator_is_brought_to_its_true_rate():
    random = Random(0)
    trials = [
        trial_of(Evidence((claimed,), True, 0.9), True, random.random() < true)
        for claimed, true in [(0.99, 0.7), (0.8, 0.2)] * 500
    ]
    calibration = calibrate(trials, Thresholds(), Calibration())
    for group in (trials[0::2], trials[1::2]):
        rate, evidence = (
            mean(trial.grades[0].right for trial in group),
            group[0].findings[0].evidence,
        )
        assert confidence(evidence, calibration) == pytest.approx(rate, abs=0.02)
        ungated = evidence._replace(need=None)
        assert confidence(ungated, calibration) == pytest.approx(rate, abs=0.02)


def test_need_is_the_true_rate_given_the_models_that_ran():
    trials = [
        trial_of(Evidence((0.5,), True, 0.9, unchanged), index < needy, True)
        for unchanged, needy in [(0.1, 400), (0.8, 100)]
        for index in range(500)
    ]
    calibration = calibrate(trials, Thresholds(), Calibration())
    assert need(0.9, None, calibration) == pytest.approx(0.5, abs=0.02)
    assert need(0.9, 0.1, calibration) == pytest.approx(0.8, abs=0.02)
    assert need(None, 0.8, calibration) == pytest.approx(0.2, abs=0.02)


def test_thresholds_shut_out_the_rewrites_that_do_harm():
    good, harmful = Evidence((0.9,), True, 0.8), Evidence((0.9,), True, 0.3)
    trials = [trial_of(good, True, True, True), trial_of(harmful, False, False)] * 50
    calibration = calibrate(trials, Thresholds(), Calibration())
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
    trials = [trial_of(sure, True, True, True)] * 50 + [trial_of(complete, False, False)] * 80
    trials += [trial_of(doubtful, True, True, True), trial_of(doubtful, False, False)] * 20
    calibration = calibrate(trials, Thresholds(**goals), Calibration())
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
    trial = Trial.of(turn, [Finding(NAMING, None, Evidence((1.0,), True, None))], None)
    assert (trial.needed, trial.grades) == (needed, (Grade(right, fixed),))


@pytest.mark.parametrize(
    ("verdict", "grade"),
    [("good", (True, True)), ("partial", (True, False)), ("garbled", (False, False)), (None, None)],
)
def test_with_verdicts_overlap_counts_for_nothing(verdict, grade):
    turn = Turn(dialogue_id="d", turn_index=2, text="Who is she?", reference="Who's Ada Byron?")
    judged = {"dialogue_id": "d", "turn_index": 2, "edits": [(7, 10, "Ada Byron")]}
    verdicts = Verdicts([JudgedRewrite(**judged, verdict=verdict)] if verdict else [])
    trial = Trial.of(turn, [Finding(NAMING, None, Evidence((1.0,), True, None))], verdicts)
    assert trial.grades == (grade,)
