from collections import Counter

import pytest

from cgm_core import metrics
from cgm_core.metrics import Prediction
from cgm_core.metrics.on_target import is_fixed, is_on_target

TEXT, REFERENCE = "Is it late?", "Is the printer delivery late?"
CASES = [
    ("Is my printer late?", REFERENCE, True, True),
    ("Are the PRINTERS late?", REFERENCE, True, True),
    ("Is the big red printer late?", REFERENCE, True, False),
    ("Is the printer late?", "Is the big red printer late?", False, True),
    ("Is the van late?", REFERENCE, False, False),
    (TEXT, REFERENCE, False, None),
    ("Yes, is it not late?!", REFERENCE, False, None),
    ("Is the printer late?", TEXT, None, False),
    (TEXT, TEXT, None, None),
]


@pytest.mark.parametrize(("rewrite", "reference", "fixed", "on_target"), CASES)
def test_half_of_the_added_content_words_decide(rewrite, reference, fixed, on_target):
    prediction = Prediction(TEXT, rewrite, reference)
    assert (is_fixed(prediction), is_on_target(prediction)) == (fixed, on_target)


def test_each_is_a_share_of_the_turns_to_which_it_applies():
    counts = Counter()
    for rewrite, reference, *_ in CASES:
        counts.update(metrics.count(Prediction(TEXT, rewrite, reference)))
    found = {figure.metric: figure[1:3] for figure in metrics.figures(counts)}
    assert found["fixed"] == (pytest.approx(100 * 3 / 7), 7)
    assert found["on_target"] == (50, 6)
