"""FollowUp: a query on a table, its follow-up, the two as one, and the table's number."""

from collections.abc import Iterator

from recipes.corpora.rows import Dialogue, dialogue, user
from recipes.corpora.sources import Repository, Sources

FOLLOWUP = Repository("SivilTaram/FollowUp")


def train(sources: Sources) -> Iterator[Dialogue]:
    for number, line in enumerate(sources.lines(FOLLOWUP, "train.tsv")):
        first, follow_up, fused, _ = line.split("\t")
        turns = user(first), user(follow_up, fused)
        yield dialogue(f"followup-train-{number}", turns, domain="tables")
