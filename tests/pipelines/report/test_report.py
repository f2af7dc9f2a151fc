from dataclasses import replace

import pytest

from pipelines.summary import SummarySettings, excerpts, part_statistics, write_summary
from schemas import Rejected
from tests.made_rewrites import dialogue, flat, reply, turn, withheld
from tests.pipelines.report.pages import SMALL, Page, write, write_days

MARKUP = '"><script>alert(1)</script><img src=x onerror=alert(1)>{{ 7 * 7 }}'


def test_the_top_tells_fixed_on_target_and_left_alone_apart_and_adds_up(tmp_path):
    needed = {"reference": "Why is Rome so old?"}
    rewrites = dialogue(
        "d",
        turn("Why?", "Why is Rome so old?", **needed),
        turn("Why?", "Why is old Rome so?", **needed),
        turn("Why?", "Why Oslo?", **needed),
        *[turn("Why?", **needed)] * 2,
        turn("Thanks", "Thanks Rome", reference="Thanks"),
        *[turn("Thanks", reference="Thanks")] * 9,
        turn("Why?", "Why Rome?"),
        reply("So."),
    )
    text = Page(write(tmp_path, rewrites)).text
    assert "5 of 16 user turns were rewritten. The other 11 were kept as typed: 11 unch" in text
    assert "15 of the 16 could be checked" in text
    assert "By those, 5 needed a rewrite and 10 were complete." in text
    assert "The second leaves out 1 rewrite with no reference" in text
    assert "do not check meaning" in text
    assert "Of 5 turns that needed a rewrite 40.0% 2 got the missing words" in text
    assert "Of 4 rewrites that could be checked 50.0% 2 were on target" in text
    assert "1 matched it word for word" in text
    assert "Of 10 complete turns 90.0% 9 were left alone" in text
    assert "passed over by the gate it judged the turn complete (complete) 2 missed, of 11" in text


def test_without_references_every_figure_is_called_an_estimate(tmp_path):
    rewrites = dialogue(
        "d",
        turn("Hello", reason="no_history"),
        turn("Why?", "Why Rome?", confidence=0.7, need=0.9),
        turn("Thanks", need=0.2),
        turn("Do it", reason="unresolved", need=0.9, confidence=0.5),
        withheld("Who?", "Who won?", need=0.7, confidence=0.1),
    )
    text = Page(write(tmp_path, rewrites)).text
    assert (
        "Of 3 turns judged and kept as typed ≈60% about 2 may still not stand alone An est" in text
    )
    assert "The other 4 were kept as typed: 3 unchanged, 1 with a rewrite withheld." in text
    assert "The first figure leaves out 1 turn kept as typed with no estimate" in text
    assert "Estimated precision" in text
    assert "Exact match" not in text
    without_need = Page(write(tmp_path, [replace(said, need=None) for said in rewrites])).text
    assert "do not stand alone cannot be estimated" in without_need


@pytest.mark.parametrize(
    ("flag", "default", "said"),
    [
        (0.35, 0.001, "used 0.35."),
        (0, 0.2, "used 0."),
        (None, 0.001, "used 0.001."),
        (None, None, "did not record"),
    ],
)
def test_the_runs_own_threshold_is_given(tmp_path, flag, default, said):
    run = {"settings": {"min_confidence": flag}, "model": {"name": "m", "min_confidence": default}}
    assert f"{said} " in Page(write(tmp_path, flat(SMALL), run=run)).text


def test_phrases_from_a_sample_of_the_edits_are_scaled_and_marked(tmp_path, monkeypatch):
    rewrites = dialogue("d", *[turn("Why?", "Why Rome?")] * 12)
    assert "rome12" in Page(write(tmp_path, rewrites)).text
    monkeypatch.setattr(excerpts, "PHRASES_SAMPLED", 4)
    assert "rome≈12 Approximate: estimated from 4 of 12" in Page(write(tmp_path, rewrites)).text


def test_phrases_are_listed_only_where_they_repeat(tmp_path):
    assert "Most-restored" not in Page(write(tmp_path, flat(SMALL))).text


def test_the_sample_says_where_the_other_turns_are(tmp_path):
    turns = turn("Hi"), reply("Rome."), turn("Why?", "Why Rome?"), turn("Thanks")
    rewrites = flat(dialogue(name, *turns) for name in "abcde")
    statistics = part_statistics(rewrites, SummarySettings(report_samples=2))
    write_summary(statistics, str(tmp_path), {"command": "rewrite"}, SummarySettings())
    text = Page(tmp_path / "report.html").text
    assert "6 of the 15 user turns, with 4 of the 10 kept as typed. Every turn is in" in text


@pytest.mark.parametrize("is_alike", [True, False])
def test_several_runs_are_each_shown_with_what_differs(tmp_path, is_alike):
    text = Page(write_days(tmp_path, is_alike)).text
    assert "mon 2025-03-03 to 2025-03-042 50.00.00.00 0.80" in text
    assert "tue 1 0.0100.00.00 –" in text
    assert ("same model and settings" in text) == ("This run used 0.2." in text) == is_alike
    if not is_alike:
        assert "These 2 runs differ in model, effort, min_confidence." in text
        assert "monm (aaaaaaaa)fastdefault tuem (bbbbbbbb)balanced0.5" in text
        assert "effort=" not in text


def test_users_text_stays_text_wherever_it_appears(tmp_path):
    labels = {"reference": MARKUP + "!", "domain": MARKUP, "utterance_type": MARKUP}
    rewrites = dialogue(
        MARKUP,
        reply(MARKUP, domain="other"),
        turn("Why?", f"Why {MARKUP}?", source=0, **labels),
        withheld(MARKUP, MARKUP + " too", confidence=0.1),
        withheld("Why?", f"Why {MARKUP[::-1]}?", "unfaithful", rewritten_by=MARKUP, fault=MARKUP),
        turn(MARKUP, status="failed", reason=MARKUP),
    )
    rejected = [Rejected(source_file=MARKUP, source_line=1, reason=MARKUP, raw=MARKUP)]
    run = {"model": {"name": MARKUP}, "inputs": [{"path": MARKUP}], "settings": {"a": [MARKUP]}}
    page = Page(write(tmp_path, rewrites, rejected, run))
    assert MARKUP in page.text
    assert page.tags.count("script") == 1
    assert "img" not in page.tags
    assert not [name for name, _ in page.attributes if name.startswith("on") or name == "src"]


def test_no_samples_leaves_out_all_of_the_users_text(tmp_path):
    rewrites = dialogue(
        "secret",
        turn("secret it", "secret secrets", reference="secret one", history=("secret",)),
        withheld("secret", "secret too", "unfaithful", fault="adds a word: secret"),
        turn("secret", status="failed", reason="ValueError: secret"),
    )
    reason = "unknown role 'secret'"
    rejected = [Rejected(source_file="log", source_line=1, reason=reason, raw="secret")]
    text = Page(write(tmp_path, rewrites, rejected, shown=0)).text
    assert "ValueError" in text
    assert "unknown role" in text
    assert not [file for file in tmp_path.iterdir() if b"secret" in file.read_bytes()]
