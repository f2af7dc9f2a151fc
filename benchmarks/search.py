"""What a rewrite and `context` gain in search: nDCG@10 on follow-up questions.

pip install bm25s PyStemmer
python -m benchmarks.search "$CGM_DATA" [--sets mtrag ...] [--dense] [--every N] [--half 0|1]
"""

import argparse
import gzip
import json
import zlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
from Stemmer import Stemmer

from benchmarks.bench import header, row
from cgm_core import Rewrite, Rewriter, Turn
from cgm_core.queries import STOP_WORD_WEIGHT, dense_query, keyword_query
from pipelines.clustering.encoder import SentenceEncoder

DEPTH = 10
DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)

PASSAGES = {
    "mtrag": "passages",
    "pragmaticqa": "pragmaticqa.passages",
    "doc2dial": "doc2dial.passages",
}
ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_STEMMER = Stemmer("english")

Query = dict[str, Any]  # a turn of the log, with `relevant` and perhaps `llm_rewrite`
Weighted = Sequence[tuple[str, float]]  # texts, whose scores are added with these weights


class Search:
    """BM25 over a set's passages, for every nth of its dialogues, or of one half of them."""

    def __init__(
        self, data: Path, name: str = "mtrag", every: int = 1, half: int | None = None
    ) -> None:
        folder = data / "retrieval"
        turns = _rows((folder / f"{name}.dev.jsonl").read_bytes())
        if half is not None:
            turns = [turn for turn in turns if zlib.crc32(turn["dialogue_id"].encode()) % 2 == half]
        kept = set(list(dict.fromkeys(turn["dialogue_id"] for turn in turns))[::every])
        self._turns = [turn for turn in turns if turn["dialogue_id"] in kept]
        self.queries = [turn for turn in self._turns if turn.get("relevant")]
        passages = _rows(gzip.decompress((folder / f"{PASSAGES[name]}.jsonl.gz").read_bytes()))
        self._index_passages({each["id"]: f"{each['title']} {each['text']}" for each in passages})

    def _index_passages(self, passages: dict[str, str]) -> None:
        self._ids, self._index = np.array(list(passages)), bm25s.BM25()
        self._index.index(_terms(list(passages.values())), show_progress=False)

    def _scores(self, queries: Sequence[Weighted]) -> Iterator[np.ndarray]:
        for query in queries:
            scores = np.zeros(len(self._ids))
            for words, (_, weight) in zip(_terms([text for text, _ in query]), query, strict=True):
                if known := [word for word in words if word in self._index.vocab_dict]:
                    scores += weight * self._index.get_scores(known)
            yield scores

    def with_context(self, turn: Rewrite) -> Weighted:
        return keyword_query(turn.text, turn.context)

    @property
    def dialogues(self) -> list[list[Turn]]:
        names = ("dialogue_id", "turn_index", "role", "text")
        turns = (Turn(**{name: turn[name] for name in names}) for turn in self._turns)
        return [list(said) for _, said in groupby(turns, lambda turn: turn.dialogue_id)]

    def ndcg(self, queries: Sequence[Query], forms: Sequence[str | Weighted]) -> float:
        """The mean, in per cent, where each query is put in its form."""
        weighted = [[(form, 1.0)] if isinstance(form, str) else form for form in forms]
        gains = [
            np.isin(self._ids[np.argsort(-scores, kind="stable")[:DEPTH]], query["relevant"])
            @ DISCOUNTS
            / DISCOUNTS[: len(query["relevant"])].sum()
            for scores, query in zip(self._scores(weighted), queries, strict=True)
        ]
        return 100 * float(np.mean(gains))

    def results(self, rewriter: Rewriter) -> list[Rewrite]:
        """Each query's row."""
        rows = {
            (turn.dialogue_id, turn.turn_index): turn
            for dialogue in rewriter.rewrite_dialogues(self.dialogues)
            for turn in dialogue
        }
        return [rows[query["dialogue_id"], query["turn_index"]] for query in self.queries]

    def joined(self, query: Query) -> str:
        """The query after all that was said before it."""
        earlier = [
            turn["text"]
            for turn in self._turns
            if turn["dialogue_id"] == query["dialogue_id"]
            and turn["turn_index"] < query["turn_index"]
        ]
        return " ".join([*earlier, query["text"]])


class DenseSearch(Search):
    """Its pool is only the passages that some query wants, which a CPU can embed in minutes."""

    def _index_passages(self, passages: dict[str, str]) -> None:
        self._ids = np.array(sorted({each for query in self.queries for each in query["relevant"]}))
        self._encode = SentenceEncoder(ENCODER)
        self._vectors = self._encode([passages[each] for each in self._ids])

    def _scores(self, queries: Sequence[Weighted]) -> Iterator[np.ndarray]:
        vectors = iter(self._encode([text for query in queries for text, _ in query]))
        return (self._vectors @ sum(w * next(vectors) for _, w in query) for query in queries)

    def with_context(self, turn: Rewrite) -> Weighted:
        return dense_query(turn.text, turn.context)


def figures(search: Search, results: Sequence[Rewrite]) -> dict[str, float]:
    queries = search.queries
    forms: dict[str, Sequence[str | Weighted]] = {
        "as typed": [query["text"] for query in queries],
        "rewritten": [turn.rewrite for turn in results],
        "with `context`": [search.with_context(turn) for turn in results],
    }
    if "llm_rewrite" in queries[0]:
        forms["rewritten by an LLM"] = [query["llm_rewrite"] for query in queries]
    if not isinstance(search, DenseSearch):
        forms["with the history joined on"] = [search.joined(query) for query in queries]
        # These tell the gain of `context` from that of the stop words' lower weight.
        forms["with `context`, stop words at 1"] = [
            [(turn.text, 1.0), *((each.term, each.weight) for each in turn.context)]
            for turn in results
        ]
        for key, name in ("text", "as typed"), ("llm_rewrite", "rewritten by an LLM"):
            if name in forms:
                lighter = [keyword_query(query[key], ()) for query in queries]
                forms[f"{name}, stop words at {STOP_WORD_WEIGHT}"] = lighter
    return {name: search.ndcg(queries, form) for name, form in forms.items()}


def _rows(lines: bytes) -> list[dict[str, Any]]:
    return [json.loads(line) for line in lines.splitlines()]


def _terms(texts: Sequence[str]) -> Any:
    return bm25s.tokenize(list(texts), stemmer=_STEMMER, return_ids=False, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    parser.add_argument("--effort", default="fast")
    parser.add_argument("--sets", nargs="+", choices=PASSAGES, default=list(PASSAGES))
    parser.add_argument("--dense", action="store_true", help=f"search with {ENCODER}")
    parser.add_argument("--every", type=int, default=1, help="take every nth dialogue")
    parser.add_argument("--half", type=int, choices=(0, 1), help="0 to tune, 1 to check")
    arguments = parser.parse_args()
    rewriter = Rewriter.load(arguments.model, effort=arguments.effort)
    columns = {}
    for name in arguments.sets:
        kind = DenseSearch if arguments.dense else Search
        search = kind(arguments.data, name, arguments.every, arguments.half)
        columns[f"{name} ({len(search.queries)})"] = figures(search, search.results(rewriter))
    header("the turn", *columns)
    for form in {form: None for column in columns.values() for form in column}:
        row(form, *(f"{each[form]:.1f}" if form in each else "" for each in columns.values()))
