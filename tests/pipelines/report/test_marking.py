from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from cgm_core.text.edits import apply_edits
from cgm_core.text.words import split_words
from pipelines.report.marking import mark_changes, mark_dialogue, mark_difference
from tests.made_rewrites import dialogue, reply, turn


def sources(pieces):
    return [(text, edits) for _, text, _, edits in pieces if edits]


def shown(pieces, without):
    return "".join(text for kind, text, *_ in pieces if kind != without)


def test_a_source_is_the_copied_words_and_no_stray_article():
    turns = dialogue(
        "d",
        reply("The best in the north is the Golden Wok, on Histon Road."),
        turn("Book it.", "Book the Golden Wok north.", source=0),
    )
    earlier, rewritten = mark_dialogue(turns)
    assert sources(earlier) == [("the north", ["1.0"]), ("the Golden Wok", ["1.0"])]
    assert ["removed", "it", "", []] in rewritten
    assert ["added", "the Golden Wok north", "1.0", []] in rewritten


def test_a_small_word_alone_is_no_source():
    turns = dialogue(
        "d", reply("Check that the routers work."), turn("Did it", "Did the router", source=0)
    )
    assert sources(mark_dialogue(turns)[0]) == []


def test_a_source_may_lie_in_an_earlier_rewrite():
    turns = dialogue("d", turn("Is it far?", "Is Rome far?"), turn("Why?", "Why Rome?", source=0))
    assert ["added", "Rome", "0.0", ["1.0"]] in mark_dialogue(turns)[0]


def test_a_repeated_index_marks_one_turn():
    turns = dialogue(
        "d", reply("Oslo or Paris"), reply("Rome"), turn("Why?", "Why Rome?", source=0)
    )
    turns[1] = replace(turns[1], turn_index=0)
    assert [sources(pieces) for pieces in mark_dialogue(turns)] == [[], [("Rome", ["2.0"])], []]


def test_a_change_that_makes_no_edit_is_shown_whole():
    assert mark_changes("Why", "Why?") == [["kept", "Why?", "", []]]


words = st.lists(st.sampled_from(["a", "Rome", "of", "?", "好", "😀"]), min_size=1, max_size=8)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(*[words.map(" ".join)] * 4)
def test_pieces_spell_the_text_and_the_rewrite(first, first_rewrite, second, second_rewrite):
    turns = dialogue("d", turn(first, first_rewrite), turn(second, second_rewrite, source=0))
    for said, pieces in zip(turns, mark_dialogue(turns), strict=True):
        if said.edits:
            assert shown(pieces, without="removed") == apply_edits(said.text, said.edits)
            assert shown(pieces, without="added") == said.text


def test_a_difference_in_punctuation_alone_is_marked():
    assert mark_difference("Why Rome", "Why Rome?")[-1] == ["added", "?", "", []]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(*[words.map(" ".join)] * 2)
def test_a_difference_spells_the_reference_and_the_rewrites_words(rewrite, reference):
    pieces = mark_difference(rewrite, reference)
    assert shown(pieces, without="removed") == reference
    ours = " ".join(text for kind, text, *_ in pieces if kind != "added")
    assert [word.key for word in split_words(ours)] == [word.key for word in split_words(rewrite)]
