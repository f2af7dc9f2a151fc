"""A turn and its `context`, as a query for a search engine or a dense retriever."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from cgm_core.text.stop_words import STOP_WORDS
from schemas import Term

# Documents seldom say "you" or "please", so BM25 takes such words of a turn for telling ones.
STOP_WORD_WEIGHT = 0.5
# A sentence encoder weighs all words alike, so it is given only the heaviest.
DENSE_TERMS = 10
DENSE_WEIGHT = 0.5

# A `Rewrite`'s terms, or those of a row read from Parquet.
Context = Iterable[Term | Mapping[str, Any]]

_SYNTAX = re.compile(r'[+\-=&|!(){}\[\]^"~*?:\\/]')
_OPERATOR = re.compile(r"\b(?:AND|OR|NOT|TO)\b")
_ONE_WORD = re.compile(r"\W*(\w+)(?:['’]\w{1,2})?\W*")


def keyword_query(text: str, context: Context) -> list[tuple[str, float]]:
    """Texts and weights. A passage's score is the weighted sum of its scores for the texts."""
    words = text.split()
    query = [(" ".join(word for word in words if not _is_stop_word(word)), 1.0)]
    if stop_words := " ".join(filter(_is_stop_word, words)):
        query.append((stop_words, STOP_WORD_WEIGHT))
    return [*query, *((term.term, term.weight) for term in _terms(context))]


def lucene_query(text: str, context: Context) -> str:
    """For Lucene's classic parser, Solr, or `query_string`, with OR as the default operator."""
    boosted = (f"{_quoted(term.term)}^{term.weight:.3f}" for term in _terms(context))
    # Elasticsearch has no escape for < and >, which begin a range.
    words = re.sub("[<>]", " ", text).split()
    typed = (_escaped(word) + f"^{STOP_WORD_WEIGHT}" * _is_stop_word(word) for word in words)
    return " ".join([*typed, *boosted])


def elasticsearch_query(text: str, context: Context, field: str = "text") -> dict[str, Any]:
    """For Elasticsearch and OpenSearch. A `match` has no syntax, so nothing needs escaping."""
    clauses = [
        {"match": {field: {"query": words, "boost": weight}}}
        for words, weight in keyword_query(text, context)
    ]
    return {"bool": {"should": clauses}}


def dense_query(text: str, context: Context) -> list[tuple[str, float]]:
    """Texts and weights. The query's vector is the weighted sum of the texts' unit vectors."""
    terms = _terms(context)
    weight = DENSE_WEIGHT * math.hypot(*(term.weight for term in terms[:DENSE_TERMS]))
    return [(text, 1.0), (heaviest_terms(terms), weight)] if terms else [(text, 1.0)]


def heaviest_terms(context: Context) -> str:
    return " ".join(term.term for term in _terms(context)[:DENSE_TERMS])


def _terms(context: Context) -> list[Term]:
    return [each if isinstance(each, Term) else Term(**each) for each in context]


def _is_stop_word(word: str) -> bool:
    """With any punctuation or contraction. In capitals, as US or IT, it may be a name."""
    match = _ONE_WORD.fullmatch(word)
    if not match or (len(match[1]) > 1 and match[1].isupper()):
        return False
    return match[1].lower() in STOP_WORDS


def _escaped(word: str) -> str:
    return _SYNTAX.sub(r"\\\g<0>", _OPERATOR.sub(lambda operator: operator[0].lower(), word))


def _quoted(term: str) -> str:
    return '"' + term.replace("\\", "\\\\").replace('"', '\\"') + '"'
