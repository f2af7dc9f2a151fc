"""Su et al.'s REWRITE: two turns of history, a turn and its rewrite, with two tabs between them."""

from collections.abc import Iterator

from recipes.corpora.rows import Dialogue, assistant, dialogue, user
from recipes.corpora.sources import Repository, Sources

REWRITE = Repository(
    "chin-gyou/dialogue-utterance-rewriter", "da3f430d9ee4d1726217a7912891c376b155c3a6"
)
CORPUS = "corpus.txt"

_TRAINING_LINES = 18_000


def held_out(sources: Sources) -> Iterator[Dialogue]:
    lines = sources.lines(REWRITE, CORPUS)[_TRAINING_LINES:]
    for number, line in enumerate(lines, _TRAINING_LINES):
        first, reply, text, reference = line.split("\t\t")
        yield dialogue(f"zh-{number}", [user(first), assistant(reply), user(text, reference)])
