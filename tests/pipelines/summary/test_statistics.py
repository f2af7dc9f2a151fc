import json
import subprocess
import sys
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cgm_core.metrics import coverage
from cgm_core.training.data.samples import samples_of
from pipelines.summary import (
    SummarySettings,
    merge_statistics,
    part_statistics,
    print_summary,
    rejected_statistics,
    write_summary,
)
from pipelines.summary.merging import MOST_LABELS, OTHER_LABELS
from pipelines.summary.metric_rows import metric_rows
from schemas import Rejected
from tests.made_rewrites import dialogue, flat, reply, turn, varied_dialogues, withheld

SETTINGS = SummarySettings(report_samples=5)


def figures(rewrites, system="model", group="all"):
    rows = metric_rows(part_statistics(rewrites, SETTINGS))
    return {r.metric: (r.value, r.n) for r in rows if (r.system, r.group) == (system, group)}


@pytest.fixture(scope="module")
def many_domains():
    dialogues = varied_dialogues(MOST_LABELS + 40, domains=MOST_LABELS + 30)
    return dialogues, part_statistics(flat(dialogues), SETTINGS)


@settings(derandomize=True, max_examples=3, deadline=None)
@given(chance=st.randoms(use_true_random=True), parts=st.integers(2, 40))
def test_no_division_or_order_of_merging_changes_anything(many_domains, chance, parts):
    dialogues, whole = many_domains
    shuffled = chance.sample(dialogues, len(dialogues))
    pending = [part_statistics(flat(shuffled[i::parts]), SETTINGS) for i in range(parts)]
    while len(pending) > 1:
        chance.shuffle(pending)
        pending.append(json.loads(json.dumps(merge_statistics([pending.pop(), pending.pop()]))))
    assert pending == [whole]


def test_surplus_domains_are_folded_and_no_turn_is_lost(many_domains):
    dialogues, statistics = many_domains
    domains = statistics["domain"]
    assert len(domains) == MOST_LABELS + 1
    assert OTHER_LABELS in domains
    assert sum(counts["model"]["turns"] for counts in domains.values()) == len(flat(dialogues))


def test_merging_leaves_its_inputs_alone(many_domains):
    _, statistics = many_domains
    before = json.dumps(statistics)
    merge_statistics([statistics, statistics])
    assert json.dumps(statistics) == before


def test_the_sample_of_a_huge_dialogue_is_small():
    turns = [turn("word " * 2000)] * 200 + [turn("Who is he?", "Who is Ada?")]
    sample = json.dumps(part_statistics(dialogue("long", *turns), SETTINGS)["dialogues"])
    assert len(sample) < 20_000
    assert "Ada" in sample


def test_the_logs_type_is_used_and_else_one_is_derived():
    rewrites = dialogue(
        "d",
        turn("Where is it?", reference="Where is Rome?"),
        turn("Why?", "Why Rome?", reference="Why Rome?"),
        turn("Why?", reference="Why Rome?", utterance_type="mine"),
    )
    assert figures(rewrites, group="anaphora")["exact_match"] == (0, 1)
    assert figures(rewrites, group="ellipsis")["exact_match"] == (100, 1)
    assert figures(rewrites, "unchanged", "ellipsis")["exact_match"] == (0, 1)
    assert figures(rewrites, group="mine")["exact_match"] == (0, 1)


def test_logs_without_references_get_outcomes_and_null_scores():
    rewrites = dialogue(
        "d", turn("Hi"), reply("Rome?"), turn("Why?", "Why Rome?", confidence=0.8), reply("So.")
    )
    found = figures(rewrites)
    assert found["exact_match"] == found["gate_need_accuracy"] == (None, 0)
    assert found["status_rewritten"] == (25, 4)
    assert found["predicted_ellipsis"] == (50, 2)
    assert found["mean_confidence"] == (80, 1)


def test_the_gate_is_judged_by_domains_and_references():
    needed = {"text": "Why?", "reference": "Why Rome?"}
    rewrites = dialogue(
        "d",
        turn("Hi", domain="a"),
        turn(**needed, domain="a", same_domain=True, confidence=0.9),
        turn("ignored", role="tool", domain="c"),
        turn(**needed, domain="a", same_domain=True),
        turn("Bye", reference="Bye", domain="b", same_domain=False),
        turn("Bye", reference="Bye", domain="a", same_domain=True),
    )
    found = figures(rewrites)
    assert found["gate_domain_accuracy"] == found["gate_need_accuracy"] == (75, 4)
    assert found["gate_switch_recall"] == found["gate_need_recall"] == (50, 2)


@pytest.mark.parametrize("domain_of_reply", ["trains", None])
def test_the_gate_is_judged_by_what_it_is_trained_on(domain_of_reply):
    rewrites = dialogue(
        "d",
        turn("A train to Rome.", domain="trains"),
        reply("Booked.", domain=domain_of_reply),
        turn("A hotel there.", reference="A hotel in Rome.", domain="hotels"),
        reply("Booked."),
        turn("Play jazz.", reference="Play jazz", domain="music"),
    )
    taught = {sample.text: sample.same_domain for sample in samples_of([rewrites], 2)}
    assert taught == {"A hotel there.": True, "Play jazz.": False}
    found = figures([replace(said, same_domain=taught.get(said.text)) for said in rewrites])
    assert (found["gate_domain_accuracy"], found["gate_switch_recall"]) == ((100, 2), (100, 1))


def test_a_lower_threshold_brings_back_low_confidence_but_not_unfaithful_rewrites():
    rewrites = dialogue(
        "d",
        turn("Why?", "Why Rome?", reference="Why Rome?", confidence=1.0),
        turn("Thanks", "Thanks Rome", reference="Thanks", confidence=0.6),
        withheld("Who?", "Who won?", reference="Who won?", confidence=0.3),
        withheld("How?", "How so?", "unfaithful", reference="How so?", confidence=0.9),
    )
    bands = part_statistics(rewrites, SETTINGS)["coverage"]
    curve = coverage.curve(bands, exact=1, labelled=4)
    # Kept, coverage, checked, precision, right and wrong dropped, exact match.
    points = {point.threshold: point[1:] for point in curve.points}
    assert points[0.3] == pytest.approx((3, 100, 3, 200 / 3, 0, 0, 50))
    assert points[0.6] == curve.taken[1:] == pytest.approx((2, 200 / 3, 2, 50, 1, 0, 25))
    assert points[0.65] == pytest.approx((1, 100 / 3, 1, 100, 1, 1, 50))


def test_without_references_what_a_threshold_drops_is_estimated_from_confidence():
    rewrites = [turn("Why?", "Why Rome?", confidence=chance) for chance in [0.2] * 10 + [0.8]]
    curve = coverage.curve(part_statistics(rewrites, SETTINGS)["coverage"], exact=0, labelled=0)
    assert curve.is_estimate
    assert curve.points[10] == pytest.approx((0.5, 1, 100 / 11, 0, 80, 2, 8, None))


def test_reasons_that_quote_their_record_are_counted_together():
    record = Rejected(source_file="f", source_line=1, reason="", raw="")
    rejected = [replace(record, reason=f"unknown role {name!r}") for name in ("Ada", "O'Neil")]
    assert rejected_statistics(rejected)["rejected"] == {"unknown role …": {"records": 2}}


@pytest.mark.parametrize("dialogues", [0, 6])
def test_the_two_metrics_files_hold_the_same_rows(tmp_path, dialogues):
    parts = (part_statistics(turns, SETTINGS) for turns in varied_dialogues(dialogues))
    write_summary(merge_statistics(parts), str(tmp_path), {}, SETTINGS)
    rows = json.loads((tmp_path / "metrics.json").read_text())
    frame = pd.read_parquet(tmp_path / "metrics.parquet")
    assert frame.astype(object).where(frame.notna(), None).to_dict("records") == rows
    assert set(frame.system) == {"model", "unchanged"}
    assert not frame.duplicated(["system", "group_by", "group", "metric"]).any()
    assert frame.value.dropna().between(0, 100).all()


def test_the_terminal_shows_users_text_as_text(capsys):
    text = "[bold]:smile: \x1b[2J\u202e is it?"
    rewrite = turn(text, text.replace("it", "Rome"), reference="Rome?")
    print_summary(part_statistics([rewrite], SETTINGS))
    printed = capsys.readouterr().out
    assert r"> [bold]:smile: \x1b[2J\u202e is Rome?" in printed
    assert "1 turn in 1 dialogue: 1 rewritten." in printed
    assert "exact_match" in printed


def test_the_summary_needs_neither_torch_nor_beam_to_count():
    script = (
        "import sys; from pipelines.summary import *; from tests.made_rewrites import turn;"
        "s, r = SummarySettings(), [turn('a', reference='b')];"
        "check_encoders(s); part_statistics(r, s); encoder_statistics(r, s);"
        "print({'torch', 'apache_beam'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
