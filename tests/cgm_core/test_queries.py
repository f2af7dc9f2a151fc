import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from luqum.parser import parser
from luqum.tree import Boost, Phrase, Word

from cgm_core.queries import dense_query, elasticsearch_query, keyword_query, lucene_query
from schemas import Term

CONTEXT = [Term("Herbert", 0.4), {"term": "KX-9/1", "weight": 0.3}]
SYNTAX = [*'+-=&|><!(){}[]^"~*?:\\/ \n', "AND", "OR", "NOT", "TO", "title", "é", "the"]
texts = st.lists(st.sampled_from(SYNTAX), max_size=12).map("".join)


def test_a_lucene_query_has_the_turn_escaped_and_the_terms_boosted():
    query = lucene_query("When? born: 1920 OR (later)?", CONTEXT)
    assert query == r'When\?^0.5 born\: 1920 or \(later\)\? "Herbert"^0.400 "KX-9/1"^0.300'


@settings(derandomize=True, max_examples=100, deadline=None)
@given(texts, texts)
def test_a_parser_finds_no_syntax_in_what_a_user_typed(text, term):
    *words, boosted = parser.parse(lucene_query(f"when {text}", [Term(term, 0.5)])).children
    words = [word.expr if isinstance(word, Boost) else word for word in words]
    assert {type(word) for word in words} == {Word}
    # luqum takes an escaped star after an escaped backslash for a wildcard.
    assert not any(re.search(r"[*?]", re.sub(r"\\.", "", word.value)) for word in words)
    assert isinstance(boosted, Boost) and isinstance(boosted.expr, Phrase)


def test_an_elasticsearch_query_has_a_clause_for_the_turn_and_for_each_term():
    clauses = elasticsearch_query("When was he born?", CONTEXT, "body")["bool"]["should"]
    assert [tuple(clause["match"]["body"].values()) for clause in clauses] == [
        ("born?", 1.0),
        ("When was he", 0.5),
        ("Herbert", 0.4),
        ("KX-9/1", 0.3),
    ]


def test_an_empty_turn_has_a_clause_since_a_query_with_none_matches_everything():
    assert elasticsearch_query("", [])["bool"]["should"] == [
        {"match": {"text": {"query": "", "boost": 1.0}}}
    ]


@pytest.mark.parametrize("word", ["Please,", "I", "what's", "don’t", "(you)"])
def test_a_stop_word_counts_half(word):
    assert keyword_query(f"{word} refund", []) == [("refund", 1.0), (word, 0.5)]


@pytest.mark.parametrize("word", ["US", "IT?", "to-do", "A-113", "me@example.com", "退款"])
def test_a_name_or_an_id_that_looks_like_a_stop_word_counts_in_full(word):
    assert keyword_query(f"{word} refund", []) == [(f"{word} refund", 1.0)]


def test_a_dense_query_weighs_its_context_by_the_terms_weights():
    assert dense_query("born?", []) == [("born?", 1.0)]
    assert dense_query("born?", CONTEXT) == [("born?", 1.0), ("Herbert KX-9/1", 0.25)]
