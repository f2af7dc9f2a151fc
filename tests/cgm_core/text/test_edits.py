import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cgm_core.text.edits import apply_edits, find_edits, utterance_type
from cgm_core.text.words import plain_words, stem


@pytest.mark.parametrize(
    ("text", "candidate", "rewrite", "kind"),
    [
        ("What is the postcode?", "What is the postcode of Da Vinci?", None, "ellipsis"),
        ("When was he born?", "When was Frank Herbert born?", None, "anaphora"),
        ("What is their address?", "What is the address of Nandos?", None, "anaphora"),
        ("doesn't matter", "Price doesn't matter", None, "ellipsis"),
        ("it's late", "order 12 is late", None, "anaphora"),
        ("Is his book out?", "Is Zappa's book out?", None, "anaphora"),
        ("And in March?", "How many came in March?", None, "anaphora"),
        ("the cheap one, please", "the cheap hotel, please", None, "anaphora"),
        ("What about the price of it?", "What is the price?", None, "anaphora"),
        ("他几岁", "梅西几岁", None, "anaphora"),
        ("WHERE  is\tit ?", "where is Rome?", "WHERE  is\tRome ?", "anaphora"),
        ("  price ?\n", "the price of tea?", "  the price of tea ?\n", "ellipsis"),
        ("love it 😍👍🏽!", "love the hat \ufffd!", "love the hat 😍👍🏽!", "anaphora"),
        ("buy that ❤️ one", "buy the hat", "buy the hat ❤️", "anaphora"),
        ("I don’t want it", "I don't want tea", "I don’t want tea", "anaphora"),
        ("Hi.\nIs late", "Hi. order 7 is late", "Hi.\norder 7 Is late", "ellipsis"),
        ("is it in C++ or C#", "is Qt in C or C.", "is Qt in C++ or C#", "anaphora"),
        ("thanks  a lot", "Thanks a lot!", "thanks  a lot", "others"),
    ],
)
def test_edits_keep_all_else_of_the_users_string(text, candidate, rewrite, kind):
    edits = find_edits(text, candidate)
    assert apply_edits(text, edits) == (rewrite or candidate)
    assert utterance_type(text, edits) == kind


def test_a_word_that_the_model_cannot_see_survives():
    text = "send 한국 to him"
    assert apply_edits(text, find_edits(text, "send to Bo", str.isascii)) == "send 한국 to Bo"


def test_a_huge_turn_has_its_own_small_edits():
    log = "x = 1 ; " * 10_000
    text = f"Fix it: {log} Why is that slow?"
    edits = find_edits(text, f"Fix the parser: {log} Why is that loop slow?")
    assert [(text[e.start : e.end], e.insert) for e in edits] == [
        ("it", "the parser"),
        ("", " loop"),
    ]


def test_huge_texts_with_little_in_common_are_one_edit():
    text, candidate = "a b " * 2000 + "end", "c b " * 2000 + "end"
    [edit] = find_edits(text, candidate)
    assert apply_edits(text, [edit]) == candidate


def test_what_is_too_long_for_a_word_is_not_stemmed():
    assert (stem("playing"), stem("play" * 100 + "ing")) == ("play", "play" * 100 + "ing")


ANY_TEXT = st.text() | st.lists(st.sampled_from([*"ab他 ,'?\n😍", "it", "É"])).map("".join)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(ANY_TEXT, ANY_TEXT)
def test_edits_are_ordered_within_the_text_and_give_the_candidates_words(text, candidate):
    edits = find_edits(text, candidate)
    bounds = [0, *(place for edit in edits for place in (edit.start, edit.end)), len(text)]
    assert bounds == sorted(bounds)
    rewrite = apply_edits(text, edits)
    assert plain_words(rewrite) == plain_words(candidate)
    assert rewrite.count("😍") == text.count("😍") or "😍" not in text
