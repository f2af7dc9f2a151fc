"""A turn and its `context`, as a query for a search engine or a dense retriever."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from schemas import Term

# A sentence encoder weighs all words alike, so it is given only the heaviest.
DENSE_TERMS = 10
DENSE_WEIGHT = 0.5

# A `Rewrite`'s terms, or those of a row read from Parquet.
Context = Iterable[Term | Mapping[str, Any]]

_SYNTAX = re.compile(r'[+\-=&|!(){}\[\]^"~*?:\\/]')
_OPERATOR = re.compile(r"\b(?:AND|OR|NOT|TO)\b")


def lucene_query(text: str, context: Context) -> str:
    """For Lucene's classic parser, Solr, or `query_string`, with OR as the default operator."""
    boosted = (f"{_quoted(term.term)}^{term.weight:.3f}" for term in _terms(context))
    # Elasticsearch has no escape for < and >, which begin a range.
    words = _OPERATOR.sub(lambda word: word[0].lower(), re.sub("[<>]", " ", text)).split()
    return " ".join([*(_SYNTAX.sub(r"\\\g<0>", word) for word in words), *boosted])


def elasticsearch_query(text: str, context: Context, field: str = "text") -> dict[str, Any]:
    """For Elasticsearch and OpenSearch. A `match` has no syntax, so nothing needs escaping."""
    clauses = [
        {"match": {field: {"query": term.term, "boost": term.weight}}}
        for term in [Term(text, 1.0), *_terms(context)]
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


def _quoted(term: str) -> str:
    return '"' + term.replace("\\", "\\\\").replace('"', '\\"') + '"'
