import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cgm_core.text.digest import digest
from cgm_core.text.edits import apply_edits, find_edits
from cgm_core.text.focus import MOST_WORDS_READ_WHOLE, Focus


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("@shop @4417 still broken", "still broken"),
        (".@shop: still broken", "still broken"),
        ("see https://example.com/a?b=1, it leaks", "see , it leaks"),
        ("Sorry to hear that! ^JK", "Sorry to hear that!"),
        ("Which model is it? -Sam", "Which model is it?"),
        ("Try again (1/2)", "Try again"),
        ("It leaks.\n\nKind regards,\nSam Lee\nSales", "It leaks."),
        ("It leaks.\nSent from my phone", "It leaks."),
        ("https://example.com/a", ""),
    ],
)
def test_asides_are_not_read(text, read):
    assert Focus.on_request(text).text == read


@pytest.mark.parametrize(
    "text",
    ["mail bo@example.com", "I told @shop about it", "use ls -l", "add 1/2 a cup", "go to /tmp"],
)
def test_what_only_looks_like_an_aside_is_read(text):
    assert Focus.on_request(text).text == text


def test_a_long_turn_is_edited_in_the_sentence_that_points_back():
    pasted = "Sales rose again in every region of the country during the spring. " * 40
    text = f"Here are my notes.\n{pasted}\nNow add them to it."
    focus = Focus.on_request(text)
    assert focus.text.startswith("Here are my notes.") and focus.text.endswith("add them to it.")
    edits = focus.widen(find_edits(focus.text, focus.text[:-3] + "the report."))
    assert apply_edits(text, edits) == text[:-3] + "the report."


PIECES = st.sampled_from(
    ["@shop", "it", "broke.", "https://example.com/a", "\n", "^JK", "so " * 30]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(PIECES, max_size=8).map(" ".join), st.data())
def test_an_edit_to_what_is_read_keeps_all_the_rest(text, data):
    focus = Focus.on_request(text)
    words = focus.text.split()
    assert len(words) <= MOST_WORDS_READ_WHOLE
    if not words:
        return
    start = data.draw(st.integers(0, len(words)))
    end = data.draw(st.integers(start, len(words)))
    edits = focus.widen(find_edits(focus.text, " ".join([*words[:start], "NEW", *words[end:]])))
    assert apply_edits(text, edits).count("NEW") == 1
    assert all(any(a <= e.start <= e.end <= b for a, b in focus.spans) for e in edits)


TRAINS = "Today:\n1. **Coastliner**: slow\n   - has a bar\n2. Highland Flyer - fast\n3. Night Owl"
PLANS = "| Plan | Price |\n|---|---|\n| Basic | $5 |\n| Family | $12 |\n| Business | $30 |"


@pytest.mark.parametrize(
    ("message", "text", "opening"),
    [
        (TRAINS, "When does number 2 leave?", "number 2: Highland Flyer. Today:"),
        (TRAINS, "book the 1st", "1st: Coastliner."),
        (TRAINS, "3", "3: Night Owl."),
        (TRAINS, "is the fifth one free?", "Today:"),
        (TRAINS, "it was late last week", "Today:"),
        (PLANS, "What does the last one include?", "last: Business."),
        ("- tea\n- coffee", "the second please", "second: coffee."),
        ("Try 1. Django 2. Flask 3. FastAPI", "is the second one async", "second: Flask."),
    ],
)
def test_an_item_named_by_its_place_is_said_first(message, text, opening):
    assert digest(message, text).startswith(opening)


def test_the_other_items_are_left_out():
    assert digest(TRAINS, "the second one") == "second: Highland Flyer. Today:"


def test_a_digest_keeps_lines_apart_and_only_the_start_of_code():
    assert digest(PLANS) == "Plan, Price. Basic, $5. Family, $12. Business, $30"
    assert (
        digest("Use:\n```python\n" + "a " * 50 + "\n```\nDone.") == "Use: " + "a " * 9 + "a. Done."
    )
