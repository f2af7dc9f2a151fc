import pytest

from cgm_core.rewriting.context import MOST_TERMS, find_context
from schemas import Example

DUNE = Example(("Who wrote Dune?", "Frank Herbert wrote it."), "When was he born?", (True, False))


def weights(example, need=1.0, same_domain=1.0, relevance=None, **more):
    terms = find_context(example, need, same_domain, relevance or {}, **more)
    assert [each.weight for each in terms] == sorted((each.weight for each in terms), reverse=True)
    return {each.term: each.weight for each in terms}


def test_the_editors_choice_leads_as_far_as_the_turn_needs_it():
    relevance = {"frank": 0.8, "herbe": 0.9}
    assert list(weights(DUNE, 0.9, 1, relevance)) == ["Herbert", "Frank", "wrote", "Dune"]
    assert weights(DUNE, 0, 1, relevance) == weights(DUNE)


def test_a_weight_is_as_the_docs_define_it():
    # The turn has one term, and "Frank" is in the last utterance alone.
    expected = (0.9 * 4 / 2) ** 0.5 * (0.4 * 0.5**2 * 0.8 + 0.1 * 1)
    assert weights(DUNE, 0.5, 0.9, {"frank": 0.8})["Frank"] == pytest.approx(expected, abs=1e-3)


def test_another_domain_and_an_empty_history_give_nothing():
    assert weights(DUNE, same_domain=0.005) == weights(Example((), "Hello")) == {}


def test_ids_are_whole_and_what_cannot_be_searched_for_is_left_out():
    said = "@shop Order KX-90417 for [EMAIL], ada@example.com: the mattresses https://t.co/x"
    assert set(weights(Example((said,), "Cancel my mattress"))) == {"Order", "KX-90417"}


def test_a_long_history_gives_a_bounded_list():
    example = Example((" ".join(f"word{number}" for number in range(200)),) * 2, "And then?")
    assert len(weights(example)) == MOST_TERMS


def test_no_term_is_a_part_of_a_secret():
    history = (
        "I lost card 4111 1111 1111 1111",
        "The one ending 1111? What is your password?",
        "sunshine",
        "Sunshine is accepted, unlike hunter2.",
    )
    relevance = dict.fromkeys(["4111", "1111", "sunsh", "hunte", "card"], 1.0)
    terms = weights(Example(history, "Please block it"), relevance=relevance, secrets={"hunter2"})
    assert set(terms) == {"lost", "card", "ending", "password", "accepted", "unlike"}
