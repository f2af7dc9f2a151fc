from dataclasses import replace
from types import SimpleNamespace

import pytest

from benchmarks.downstream import FORMS, Case, accuracy, cases_of, counted
from benchmarks.intervals import gaps, levels
from cgm_core import Turn

ALL, REWRITTEN, SWITCHES = "all turns", "those rewritten", "the first after a switch"


def test_a_turn_that_opens_a_domain_has_that_domain_and_the_rewriter_is_not_told():
    said = [("A bus?", "buses"), ("Done.", "buses"), ("Good. A hotel?", "buses")]
    said += [("Which?", "hotels"), ("Any.", "hotels"), ("Done.", "hotels")]
    dialogue = [
        Turn(dialogue_id="a", turn_index=i, role=("user", "assistant")[i % 2], text=t, domain=d)
        for i, (t, d) in enumerate(said)
    ]

    def rewrite_dialogues(dialogues):
        return [[SimpleNamespace(rewrite=t.domain or t.text.upper()) for t in d] for d in dialogues]

    cases = list(cases_of([dialogue], SimpleNamespace(rewrite_dialogues=rewrite_dialogues)))
    assert [(case.rewrite, case.domain, case.switches) for case in cases] == [
        ("A BUS?", "buses", False),
        ("GOOD. A HOTEL?", "hotels", True),
        ("ANY.", "hotels", False),
    ]
    assert cases[1].history == ("A bus?", "Done.")


def test_a_rewrite_helps_where_it_names_the_domain_and_not_where_it_names_the_dialogue():
    domains = enumerate(["buses", "hotels"] * 10)
    cases = [Case(f"id{n}", (), "book it", f"book {d}", d, False) for n, d in domains] * 3
    assert levels(counted(cases, FORMS["rewritten"]), accuracy) == {
        ALL: "100.0 (100.0, 100.0)",
        REWRITTEN: "100.0 (100.0, 100.0)",
        SWITCHES: "-",
    }
    named = [replace(case, rewrite=f"book {case.dialogue_id}") for case in cases]
    assert sum(counts[f"{ALL}.right"] for counts in counted(named, FORMS["rewritten"])) <= 30


def test_an_interval_counts_dialogues_and_not_turns():
    half = [{ALL: 50, f"{ALL}.right": 50 * (n % 2)} for n in range(100)]
    level, low, high = (float(n.strip("(,)")) for n in levels(half, accuracy)[ALL].split())
    # 1.96 standard errors of a share of one half among 100.
    assert (level, low, high) == (50, pytest.approx(40.2, abs=1.5), pytest.approx(59.8, abs=1.5))
    assert gaps(half, half, accuracy)[ALL] == "+0.0 (+0.0, +0.0)"
