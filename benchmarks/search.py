"""What rewriting gains in search: BM25's nDCG@10 on MTRAG's follow-up questions.

pip install bm25s PyStemmer
python -m benchmarks.search "$CGM_DATA" [--model DIR]
"""

import argparse
import gzip
import json
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import bm25s
import numpy as np
from Stemmer import Stemmer

from benchmarks.bench import header, row
from cgm_core import Rewriter, Turn

DEPTH = 10
DISCOUNTS = 1 / np.log2(np.arange(DEPTH) + 2)

Query = dict[str, Any]  # a turn of the log, with `relevant` and `llm_rewrite`


class Search:
    def __init__(self, data: Path) -> None:
        folder = data / "retrieval"
        self._turns = _rows((folder / "mtrag.dev.jsonl").read_bytes())
        self.queries = [turn for turn in self._turns if turn.get("relevant")]
        passages = _rows(gzip.decompress((folder / "passages.jsonl.gz").read_bytes()))
        self._ids = np.array([passage["id"] for passage in passages])
        self._index = bm25s.BM25()
        texts = [f"{passage['title']} {passage['text']}" for passage in passages]
        self._index.index(_terms(texts), show_progress=False)

    @property
    def dialogues(self) -> list[list[Turn]]:
        names = ("dialogue_id", "turn_index", "role", "text")
        turns = (Turn(**{name: turn[name] for name in names}) for turn in self._turns)
        return [list(said) for _, said in groupby(turns, lambda turn: turn.dialogue_id)]

    def ndcg(self, queries: Sequence[Query], texts: Sequence[str]) -> float:
        """The mean, in per cent, where each query is put as its text."""
        found, _ = self._index.retrieve(_terms(texts), k=DEPTH, show_progress=False)
        gains = [
            np.isin(ids, query["relevant"]) @ DISCOUNTS / DISCOUNTS[: len(query["relevant"])].sum()
            for ids, query in zip(self._ids[found], queries, strict=True)
        ]
        return 100 * float(np.mean(gains))

    def rewritten(self, rewriter: Rewriter) -> list[str]:
        """Each query's rewrite."""
        rewrites = {
            (turn.dialogue_id, turn.turn_index): turn.rewrite
            for dialogue in rewriter.rewrite_dialogues(self.dialogues)
            for turn in dialogue
        }
        return [rewrites[query["dialogue_id"], query["turn_index"]] for query in self.queries]

    def share_of_gain(self, texts: Sequence[str]) -> float:
        """Of what the LLM's rewrites gain over the queries as typed."""
        typed, best = (
            self.ndcg(self.queries, [query[form] for query in self.queries])
            for form in ("text", "llm_rewrite")
        )
        return (self.ndcg(self.queries, texts) - typed) / (best - typed)

    def joined(self, query: Query, roles: Sequence[str], turns: int | None = None) -> str:
        """The query after the last `turns` that these roles said before it."""
        earlier = [
            turn["text"]
            for turn in self._turns
            if turn["dialogue_id"] == query["dialogue_id"]
            and turn["turn_index"] < query["turn_index"]
            and turn["role"] in roles
        ]
        return " ".join([*earlier[-(turns or 0) :], query["text"]])


def _rows(lines: bytes) -> list[dict[str, Any]]:
    return [json.loads(line) for line in lines.splitlines()]


def _terms(texts: Sequence[str]) -> Any:
    return bm25s.tokenize(list(texts), stemmer=Stemmer("english"), show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    search = Search(arguments.data)
    queries = search.queries
    forms = {
        "as typed": [query["text"] for query in queries],
        "with the whole history joined on": [
            search.joined(query, ("user", "assistant")) for query in queries
        ],
        "with the question before it joined on": [search.joined(q, ("user",), 1) for q in queries],
        "rewritten": search.rewritten(Rewriter.load(arguments.model)),
        "rewritten by an LLM": [query["llm_rewrite"] for query in queries],
    }
    header("the turn", "nDCG@10", "share of the LLM's gain")
    for name, texts in forms.items():
        row(name, f"{search.ndcg(queries, texts):.1f}", f"{search.share_of_gain(texts):.0%}")
