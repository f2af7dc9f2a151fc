import math

import pytest

from cgm_core.metrics.basics import share
from cgm_core.metrics.bootstrap import paired_bootstrap


def accuracy(counts):
    return [share("accuracy", counts, "right", "turns"), share("other", counts, "a", "b")]


def dialogues(results, turns=1):
    return [{"right": right * turns, "turns": turns} for right in results]


def test_the_interval_is_that_of_the_normal_approximation():
    system, baseline = dialogues([1] * 120 + [0] * 280), dialogues([0] * 400)
    found, _ = paired_bootstrap(system, baseline, accuracy, 2000)
    margin = 100 * 1.96 * math.sqrt(0.3 * 0.7 / 400)
    assert (found.value, found.baseline_value, found.difference, found.n) == (30, 0, 30, 400)
    assert (found.low, found.high) == pytest.approx((30 - margin, 30 + margin), abs=0.5)


def test_draws_are_paired():
    same = dialogues([0, 1] * 20)
    found, _ = paired_bootstrap(same, same, accuracy, 200)
    assert (found.low, found.high) == (0, 0)


def test_turns_that_move_together_do_not_narrow_the_interval():
    short, long = (
        paired_bootstrap(dialogues([0, 1] * 5, n), dialogues([0] * 10, n), accuracy, 200)[0]
        for n in (1, 50)
    )
    assert (short.low, short.high) == (long.low, long.high)


def test_no_interval_from_one_dialogue_or_for_a_figure_that_does_not_apply():
    found, other = paired_bootstrap(dialogues([1]), dialogues([0]), accuracy, 200)
    assert (found.difference, found.low, found.high) == (100, None, None)
    assert (other.difference, other.low) == (None, None)
