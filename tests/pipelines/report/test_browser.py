"""The pages in Chromium, opened as files."""

import re
import shutil
from dataclasses import replace

import pytest

from pipelines.evaluation.comparison import Pairing, compare
from pipelines.evaluation.comparison_files import write_comparison
from pipelines.summary import SummarySettings
from schemas import Rejected
from tests.made_rewrites import dialogue, flat, reply, turn, varied_dialogues, withheld
from tests.made_topics import write_topics
from tests.pipelines.report.pages import SMALL, write, write_days

PHONE = {"width": 360, "height": 640}

# Each piece of visible text: the contrast with what lies behind it, and the lines that it takes.
MEASURE_TEXT = """() => {
  const numbers = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const luminance = (rgb) => [0.2126, 0.7152, 0.0722].reduce((sum, weight, i) => {
    const v = rgb[i] / 255;
    return sum + weight * (v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
  }, 0.05);
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    if (!node.data.trim() || !node.parentElement.checkVisibility()) continue;
    const styles = [];
    for (let at = node.parentElement; at; at = at.parentElement) styles.push(getComputedStyle(at));
    const behind = styles.map((s) => numbers(s.backgroundColor)).find((rgb) => rgb[3] !== 0);
    const opacity = styles.reduce((product, s) => product * s.opacity, 1);
    const ink = numbers(styles[0].color).map((v, i) => opacity * v + (1 - opacity) * behind[i]);
    const ratio = luminance(ink) / luminance(behind), range = new Range();
    range.selectNode(node);
    found.push([node.data.trim(), Math.max(ratio, 1 / ratio), range.getClientRects().length]);
  }
  return found;
}"""
IS_IN_SIGHT = """(element) => {
  const { top } = element.getBoundingClientRect();
  const bar = document.querySelector(".filters").getBoundingClientRect();
  return top >= bar.bottom - 1 && top < innerHeight;
}"""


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
    assert visible(verdict="missed") == ["withheld"]
    assert visible(verdict="off target", status="rewritten") == ["wrong"]
    assert visible(type="anaphora") == []
    assert tab.inner_text("output") == "No turn in the sample fits"
    assert visible(verdict="") == ["right"]
    assert tab.inner_text("output") == "1 turn in 1 dialogue"
    assert tab.locator(".turn.found:visible ins").all_inner_texts() == ["the Golden Wok"]


def test_pointing_at_an_edit_lights_its_own_source(tab, tmp_path):
    tab.goto(write(tmp_path, flat(SMALL)).as_uri())
    tab.hover("ins:text('is Nandos')")
    assert tab.locator("mark.lit").all_inner_texts() == ["Nandos"]


def test_on_a_phone_a_source_stays_lit_through_a_swipe(browser, tmp_path):
    with browser.new_context(viewport=PHONE, has_touch=True, is_mobile=True) as phone:
        tab = phone.new_page()
        tab.goto(write(tmp_path, flat(SMALL)).as_uri())
        tab.tap("ins:text('is Nandos')")
        touch = phone.new_cdp_session(tab)
        for kind, places in ("Start", [400]), ("Move", [450]), ("Move", [500]), ("End", []):
            points = [{"x": 300, "y": y} for y in places]
            touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        assert tab.locator("mark.lit").all_inner_texts() == ["Nandos"]


def test_the_search_covers_the_whole_sample_as_typed_and_as_rewritten(tab, tmp_path):
    others = [dialogue(f"d{n}", turn("Why?", "Why Rome?")) for n in range(12)]
    sought = dialogue("last", turn("Any parking?"))
    tab.goto(write(tmp_path, flat([*SMALL, *others, sought])).as_uri())
    for words in "ANY  park", "where is it?", "is the golden wok?", "how far?", "below the thr":
        tab.fill("[name=words]", words)
        tab.press("[name=words]", "Enter")
        assert tab.inner_text("output") == "1 turn in 1 dialogue", words
        assert tab.locator(".found:visible").count() == 1


def test_the_type_filter_finds_what_the_outcomes_count(tab, tmp_path):
    rewrites = dialogue(
        "d",
        turn("Is it far?", "Is Rome far?"),
        turn("Is it far?", "Is it far to Rome?", reference="Is Rome far?"),
        withheld("Why?", "Why Rome?"),
        turn("Thanks"),
    )
    tab.goto(write(tmp_path, rewrites).as_uri())
    counted = {row[0]: row[-2:] for row in cells(tab, "#types tbody tr")}
    assert counted == {"anaphora": ["2", "0"], "ellipsis": ["0", "1"]}
    for name, turns in counted.items():
        tab.select_option("[name=type]", name)
        assert tab.locator(".found").count() == sum(map(int, turns))


def varied(folder, dialogues=30):
    return write(folder, flat(varied_dialogues(dialogues))).as_uri()


def cells(tab, rows):
    return [row.split() for row in tab.locator(rows).all_inner_texts()]


def test_every_turn_says_what_happened_and_why(tab, tmp_path):
    asked = {"text": "Is it far?", "reference": "Is Rome far?"}
    expected = {
        "passed over by the gate": turn(**asked, same_domain=True, need=0.3),
        "left by the generator": turn(**asked, confidence=0.6),
        "unresolved, left by": turn(**asked, reason="unresolved", confidence=0.6),
        "history dropped by the gate": turn(**asked, reason="no_history", same_domain=False),
        "below the threshold · confidence 0.10": withheld(
            **asked, candidate="Is Rome far?", confidence=0.1
        ),
        "broke a rule (drops a word: to)": withheld(
            **asked, candidate="Is Oslo far?", reason="unfaithful", fault="drops a word: to"
        ),
        "checks: the rewrite broke a rule": withheld(
            **asked, candidate="Is Rome far?", reason="unfaithful"
        ),
        "another language": turn(**asked, status="skipped", reason="language"),
        "failed: KeyError: 3": turn(**asked, status="failed", reason="KeyError: 3"),
    }
    dialogues = [dialogue(why, reply("Try Rome."), said) for why, said in expected.items()]
    tab.goto(write(tmp_path, flat(dialogues)).as_uri())
    tab.select_option("[name=verdict]", "missed")
    tab.click(".more")
    assert tab.locator(".found .tag.missed:visible").count() == len(expected)
    for shown in tab.locator(".dialogue").all():
        assert shown.locator("h3").inner_text().strip() in shown.locator(".why").inner_text()
    assert "already stands alone" not in tab.inner_text("main")


def test_a_rewrite_is_marked_against_its_reference(tab, tmp_path):
    said = turn("Is it far?", "Is Oslo far from Bonn?", reference="Is Rome far from Bonn?")
    tab.goto(write(tmp_path, [said]).as_uri())
    assert tab.locator(".turn .difference del").all_inner_texts() == ["Oslo"]
    assert tab.locator(".turn .difference ins").all_inner_texts() == ["Rome"]
    assert tab.inner_text(".tag") == "adds the reference’s words"


def test_domains_are_counted_as_the_whole_is(tab, tmp_path):
    rewritten = turn("Why?", "Why Rome?", confidence=0.8)
    rewrites = dialogue("1", turn("Hi"), reply("Rome."), rewritten, reply("So."), domain="a")
    rewrites += dialogue("2", rewritten, reply("So."), domain="b")
    tab.goto(write(tmp_path, rewrites).as_uri())
    assert tab.inner_text("h1") == "2 of 3 user turns were rewritten."
    assert cells(tab, "#domains tbody tr") == [
        ["a", "2", "50.0", "0.80"],
        ["b", "1", "100.0", "0.80"],
        ["all", "turns", "3", "66.7", "0.80"],
    ]


def test_each_threshold_counts_from_the_runs_own(tab, tmp_path):
    rewrites = dialogue(
        "d",
        turn("Why?", "Why Rome?", reference="Why Rome?", confidence=0.9),
        turn("Why?", "Why Rome?", confidence=0.9),
        turn("Why?", "Why Oslo?", reference="Why Rome?", confidence=0.45),
        withheld("Why?", "Why Rome?", reference="Why Rome?", confidence=0.31),
    )
    tab.goto(write(tmp_path, rewrites, run={"settings": {"min_confidence": 0.33}}).as_uri())
    assert [" ".join(row) for row in cells(tab, "#threshold tbody tr")[3:7]] == [
        "0.3 +1 0 4 100.0 66.7of 3 66.7",
        "0.33 this run 0 0 3 75.0 50.0of 2 33.3",
        "0.4 0 0 3 75.0 50.0of 2 33.3",
        "0.5 0 −1 2 50.0 100.0of 1 33.3",
    ]


def test_after_back_the_filters_and_the_list_are_as_they_were(tab, tmp_path):
    def state():
        shown = tab.locator(".dialogue:visible h3").all_inner_texts()
        chosen = [tab.input_value(f"[name={name}]") for name in ("status", "words")]
        return chosen, tab.inner_text("output"), shown

    tab.goto(varied(tmp_path, 60))
    tab.select_option("[name=status]", "rewritten")
    tab.fill("[name=words]", "e")
    tab.click(".more")
    before = state()
    assert len(before[2]) == 16
    tab.click("nav a")
    # The new entry gets its state in an event that follows the click.
    tab.evaluate("async () => { while (!history.state) await new Promise(requestAnimationFrame) }")
    tab.goto("about:blank")
    for _ in range(2):
        tab.go_back()
        # The page restores its list just after it is shown.
        tab.locator(".dialogue:visible h3").nth(15).wait_for()
        tab.locator("output").filter(has_text=before[1]).wait_for()
        assert state() == before


def test_filtering_returns_to_the_first_result(tab, tmp_path):
    turns = [*[reply("Rome is nice.")] * 25, turn("Why?", "Why Rome?"), *[turn("Fine.")] * 4]
    tab.set_viewport_size(PHONE)
    tab.goto(write(tmp_path, flat(dialogue(name, *turns) for name in "abc")).as_uri())
    tab.locator(".turn").last.scroll_into_view_if_needed()
    tab.select_option("[name=status]", "rewritten")
    assert tab.locator(".found").first.evaluate(IS_IN_SIGHT)


def test_the_keyboard_keeps_its_place_and_stays_clear_of_the_bar(tab, tmp_path):
    tab.set_viewport_size(PHONE)
    rewrites = flat(dialogue(f"d{n}", reply("Rome."), turn("Why?", "Why Rome?")) for n in range(12))
    tab.goto(write(tmp_path, rewrites).as_uri())
    assert tab.locator(".dialogue:visible").count() == 8
    tab.press(".more", "Enter")
    assert tab.locator(".dialogue:visible").count() == 12
    assert tab.is_hidden(".more")
    assert tab.locator(".dialogue").nth(8).locator(":focus").evaluate(IS_IN_SIGHT)
    for _ in range(8):
        tab.keyboard.press("Shift+Tab")
        assert tab.locator("ins:focus").evaluate(IS_IN_SIGHT)


def test_hidden_columns_are_hinted_at(tab, tmp_path):
    tab.goto(varied(tmp_path, 6))
    tab.set_viewport_size(PHONE)
    tab.wait_for_selector("#domains .hint", state="visible", timeout=10_000)
    tab.set_viewport_size({"width": 1280, "height": 800})
    tab.wait_for_selector("#domains .hint", state="hidden", timeout=10_000)


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    unbroken = dialogue("x" * 150, turn("y" * 150, "y" * 150 + " " + "z" * 150), domain="w" * 150)
    rewrites = flat(varied_dialogues(12)) + unbroken
    bare = [replace(said, reference=None, need=0.4) for said in rewrites]
    rejected = [Rejected(source_file="f" * 150, source_line=1, reason="not JSON", raw="{" * 150)]
    folder = tmp_path_factory.mktemp("pages")
    idle = [
        replace(said, rewrite=said.text, status="unchanged", reason="complete") for said in bare
    ]
    idle = [replace(a, reference=b.reference) for a, b in zip(idle, rewrites, strict=True)]
    comparison = compare(Pairing({"idle": idle, "model": rewrites}, 1), SummarySettings(), 5)
    write_comparison(comparison, str(folder), SummarySettings())
    return {
        "references": write(folder / "a", rewrites),
        "no references": write(folder / "b", bare),
        "rejected": write(folder / "c", rewrites, rejected),
        "no samples": write(folder / "d", rewrites, rejected, shown=0),
        "days": write_days(folder / "e", is_alike=False),
        "topics": write_topics(folder / "topics.html", "y" * 150),
        "comparison": folder / "report.html",
    }


@pytest.mark.parametrize(
    "name",
    ["references", "no references", "rejected", "no samples", "days", "comparison", "topics"],
)
def test_every_kind_of_page_can_be_read(tab, pages, name):
    tab.goto(pages[name].as_uri())
    for term in "reference", "F1", "BLEU", "gate", "confidence":
        # Names in tables and links may come first; the first sentence with the term defines it.
        uses = tab.locator("p, figcaption, .tile").filter(has_text=re.compile(rf"\b{term}\b"))
        if uses.count():
            assert term in " ".join(uses.first.locator("dfn").all_inner_texts())
        else:
            assert term not in tab.inner_text("main")

    if tab.locator(".filters").count():
        tab.select_option("[name=status]", "abstained")
    # Wider than any font that a system is likely to fall back on.
    tab.add_style_tag(content="body { font-family: monospace; letter-spacing: .05em }")
    for width, scheme in (1280, "light"), (360, "dark"):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        assert tab.evaluate("document.documentElement.scrollWidth") == width
        measured = tab.evaluate(MEASURE_TEXT)
        assert [text for text, contrast, _ in measured if contrast < 4.5] == []
        figures = [(text, lines) for text, _, lines in measured if re.fullmatch(r"[\d.,%]+", text)]
        assert {lines for _, lines in figures} == {1}, figures


def test_a_comparison_calls_a_miss_a_miss(tab, pages):
    tab.goto(pages["comparison"].as_uri())
    # One more turn fixed of six is within chance.
    assert tab.inner_text("h1") == "The share of turns fixed does not tell model from idle."
    assert "0.0 → 16.7" in tab.inner_text(".tile")
    missed = tab.locator(".turn:has(.tag.missed)").first
    assert "left by the generator" in missed.inner_text()
    assert missed.locator(".difference ins").count() == 1


def test_topics_are_ranked_linked_and_charted_and_their_text_stays_text(tab, tmp_path):
    typed = "<img src=x onerror=alert(1)>"
    tab.goto(write_topics(tmp_path / "topics.html", typed).as_uri())
    assert tab.inner_text("h1") == "3 topics in 54 user turns."
    assert tab.locator("#ranking b").all_inner_texts() == ["50.0%", "33.3%", "16.7%"]
    assert tab.locator(".topic .aside").first.inner_text() == typed
    tab.click("#ranking a:has-text('router')")
    assert "9 turns in 3 dialogues" in tab.inner_text(".topic:target")
    bars = tab.locator(".topic").nth(1).locator("rect")
    assert bars.all_text_contents() == [
        "2024-03-01: 12 turns",
        "2024-03-02: 0 turns",
        "2024-03-03: 6 turns",
    ]
    heights = [bar.evaluate("(bar) => bar.getBoundingClientRect().height") for bar in bars.all()]
    assert heights == pytest.approx([63, 0, 31.5], abs=1)
