import pytest

from cgm_core.rewriting.excerpt import excerpt

HISTORY = ("Hello. Is Nandos open?", "It is raining.", "Nandos shuts soon. Zizzi is open. Bye!")


@pytest.mark.parametrize(
    ("relevance", "proposed", "kept"),
    [
        ({}, [], ("Bye!",)),
        ({"nando": 0.9, "zizzi": 0.1}, [], ("Nandos shuts soon. Bye!",)),
        ({"nando": 0.2, "zizzi": 0.1}, [], ("Nandos shuts soon. Zizzi is open. Bye!",)),
        ({"zizzi": 0.9, "raini": 0.0}, ["raini"], ("It is raining.", "Zizzi is open. Bye!")),
    ],
)
def test_it_keeps_the_last_sentence_and_the_latest_mention_of_what_matters(
    relevance, proposed, kept
):
    assert excerpt(HISTORY, relevance, frozenset(proposed)) == kept
