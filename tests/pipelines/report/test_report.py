import shutil
from html.parser import HTMLParser

import pytest

from pipelines.summary import (
    SummarySettings,
    merge_statistics,
    part_statistics,
    rejected_statistics,
    samples,
    write_summary,
)
from schemas import Rejected
from tests.made_rewrites import dialogue, flat, reply, turn, varied_dialogues, withheld

MARKUP = '"><script>alert(1)</script><img src=x onerror=alert(1)>{{ 7 * 7 }}'
SMALL = [
    dialogue(
        "right",
        reply("Try the Golden Wok or Nandos."),
        turn(
            "Where is it?",
            "Where is the Golden Wok?",
            source=0,
            reference="Where is the Golden Wok?",
        ),
        turn("How far?", "How far is Nandos?", source=0, reference="How far is Nandos?"),
    ),
    dialogue("wrong", turn("Why?", "Why Rome?", reference="Why Oslo?")),
    dialogue("withheld", withheld("Is it?", "Is Rome?", reference="Is Rome?", confidence=0.1)),
]


def write(folder, rewrites, rejected=(), run=None, shown=40):
    parts = part_statistics(rewrites, SummarySettings()), rejected_statistics(rejected)
    settings = SummarySettings(report_samples=shown)
    write_summary(merge_statistics(parts), str(folder), run or {}, settings)
    return folder / "report.html"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def test_the_headline_gives_the_result_beside_the_baseline(tmp_path):
    text = Page(write(tmp_path, flat(SMALL))).text
    assert "3 of 4 turns were rewritten" in text
    assert "50.0% match it exactly; changing nothing would score 0.0%" in text


def test_without_references_precision_is_called_an_estimate(tmp_path):
    text = Page(write(tmp_path, [turn("Why?", "Why Rome?", confidence=0.7)])).text
    assert "Estimated precision" in text
    assert "Exact match" not in text


def test_phrases_from_a_sample_of_the_edits_are_scaled_and_marked(tmp_path, monkeypatch):
    rewrites = dialogue("d", *[turn("Why?", "Why Rome?")] * 12)
    assert "rome12" in Page(write(tmp_path, rewrites)).text
    monkeypatch.setattr(samples, "PHRASES_SAMPLED", 4)
    assert "rome≈12 Approximate: estimated from 4 of 12" in Page(write(tmp_path, rewrites)).text


def test_users_text_stays_text_wherever_it_appears(tmp_path):
    labels = {"reference": MARKUP + "!", "domain": MARKUP, "utterance_type": MARKUP}
    rewrites = dialogue(
        MARKUP,
        reply(MARKUP, domain="other"),
        turn("Why?", f"Why {MARKUP}?", source=0, **labels),
        withheld(MARKUP, MARKUP + " too", confidence=0.1),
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
        withheld("secret", "secret too", confidence=0.1),
        turn("secret", status="failed", reason="ValueError: secret"),
    )
    reason = "unknown role 'secret'"
    rejected = [Rejected(source_file="log", source_line=1, reason=reason, raw="secret")]
    text = Page(write(tmp_path, rewrites, rejected, shown=0)).text
    assert "ValueError" in text
    assert "unknown role" in text
    assert not [file for file in tmp_path.iterdir() if b"secret" in file.read_bytes()]


@pytest.fixture(scope="module")
def browser():
    found = map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))
    if not (executable := next(filter(None, found), None)):
        pytest.skip("no Chromium or Chrome is on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def tab(browser):
    """Fails the test if its page asks for anything, or logs an error."""
    tab, faults = browser.new_page(), []
    tab.on("request", lambda r: r.is_navigation_request() or faults.append(r.url))
    tab.on("console", lambda message: faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error.message))
    yield tab
    tab.close()
    assert faults == []


def test_filters_combine(tab, tmp_path):
    tab.goto(write(tmp_path, flat(SMALL)).as_uri())

    def visible(**choices):
        for name, value in choices.items():
            tab.select_option(f"select[name={name}]", value)
        return sorted(
            name.strip() for name in tab.locator(".dialogue:visible h3").all_inner_texts()
        )

    assert visible() == ["right", "withheld", "wrong"]
    assert visible(verdict="wrong") == ["withheld", "wrong"]
    assert visible(status="rewritten") == ["wrong"]
    assert visible(type="anaphora") == []
    assert tab.inner_text("output") == "No turn in the sample fits"
    assert visible(verdict="") == ["right"]
    assert tab.inner_text("output") == "1 turn in 1 dialogue"
    assert tab.locator(".turn:visible:not(.faded) ins").all_inner_texts() == ["the Golden Wok"]


def test_pointing_at_an_edit_lights_its_own_source(tab, tmp_path):
    tab.goto(write(tmp_path, flat(SMALL)).as_uri())
    tab.hover("ins:text('is Nandos')")
    assert tab.locator("mark.lit").all_inner_texts() == ["Nandos"]


def test_more_dialogues_come_on_request(tab, tmp_path):
    tab.goto(write(tmp_path, flat(varied_dialogues(12))).as_uri())
    assert tab.locator(".dialogue:visible").count() == 8
    tab.click(".more")
    assert tab.locator(".dialogue:visible").count() == 12
    assert tab.is_hidden(".more")


@pytest.mark.parametrize("width", [360, 1280])
def test_the_page_fits_its_window(tab, tmp_path, width):
    unbroken = dialogue("x" * 150, turn("y" * 150, "y" * 150 + " " + "z" * 150), domain="w" * 150)
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(write(tmp_path, flat(varied_dialogues(6)) + unbroken).as_uri())
    assert tab.evaluate("document.documentElement.scrollWidth") == width
