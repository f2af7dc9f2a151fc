"""The table of sets: how each is built, and what it held when the docs' figures were measured."""

import json
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from recipes.corpora import (
    camrest,
    canard,
    chinese,
    followup,
    incar,
    korean,
    mudoco,
    qrecc,
    sgd,
    trec,
)
from recipes.corpora.rows import Dialogue
from recipes.corpora.sources import Sources


class Set(NamedTuple):
    build: Callable[[Sources], Iterable[Dialogue]]
    measured: str  # a fingerprint of its rows


SETS = {
    "labelled/camrest.train.jsonl": Set(camrest.train, "737350218346"),
    "labelled/camrest.dev.jsonl": Set(partial(camrest.paper, part="valid"), "f722553544ec"),
    "labelled/camrest.test.jsonl": Set(partial(camrest.paper, part="test"), "16b810a1d616"),
    "labelled/task.test.jsonl": Set(camrest.task, "f6fa308b6248"),
    "labelled/canard.train.jsonl": Set(partial(canard.from_dev, held_out=False), "510ec856ec57"),
    "labelled/canard.dev.jsonl": Set(partial(canard.from_dev, held_out=True), "478edccd298c"),
    "labelled/canard_more.train.jsonl.gz": Set(canard.more, "d40c161e9cb6"),
    "labelled/qrecc.train.jsonl": Set(qrecc.sample, "2c50db7d7f5b"),
    "labelled/qrecc_more.train.jsonl": Set(qrecc.natural_questions, "defc529a9a70"),
    "labelled/followup.train.jsonl": Set(followup.train, "cb79fbbfee15"),
    "labelled/cast.train.jsonl": Set(trec.cast, "2223e58e0a36"),
    "labelled/ikat.train.jsonl": Set(trec.ikat, "c382cdd65ecd"),
    "labelled/incar.dev.jsonl": Set(partial(incar.labelled, part="dev"), "8d0554d622d0"),
    "labelled/incar.test.jsonl": Set(partial(incar.labelled, part="test"), "3f6509135373"),
    "labelled/mudoco.dev.jsonl": Set(mudoco.dev, "5fb3a32cf450"),
    "labelled/korean.train.jsonl": Set(partial(korean.split, held_out=False), "088418e8499c"),
    "labelled/korean.test.jsonl": Set(partial(korean.split, held_out=True), "344485775e08"),
    "labelled/korean_switch.test.jsonl": Set(korean.switching, "59c249c23e5f"),
    "labelled/rewrite_zh.test.jsonl": Set(chinese.held_out, "d75b319f99a6"),
    "logs/sgd.jsonl.gz": Set(sgd.log, "57541f28250e"),
}

# Files in their authors' own shapes, for two recipes and for the readers' tests.
NATIVE: dict[str, Callable[[Sources], bytes]] = {
    "native/CamRest676_annotated.json": lambda s: s.bytes(camrest.GECOR, camrest.ANNOTATED),
    "native/cgm_camrest_test.jsonl": lambda s: s.bytes(camrest.CGM, camrest.TAGGED.format("test")),
    "native/cgm_korean_it.jsonl": lambda s: s.bytes(camrest.CGM, korean.FILES["it"]),
    "native/cgm_korean_domain_switch.jsonl": lambda s: s.bytes(camrest.CGM, korean.SWITCHES),
    "native/rewrite_corpus.txt": lambda s: s.bytes(chinese.REWRITE, chinese.CORPUS),
    "native/canard_sample.json": lambda s: json.dumps(
        s.json(canard.CANARD, canard.RELEASE.format("dev"))[:200]
    ).encode(),
}

UNBUILDABLE = {
    "labelled/twitter.dev.jsonl": "its model-made labels are not published",
    "labelled/sharegpt.dev.jsonl": "its model-made labels are not published",
    "logs/openai_messages.jsonl": "it is a sample that only a test of the readers uses",
    "logs/sharegpt.json": "it is a sample that only a test of the readers uses",
    "chats/": "its model-made labels, and its choice of dialogues, are not published",
    "retrieval/": "its choice of dialogues and of passages is not published",
}
