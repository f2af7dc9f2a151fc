"""Amazon's contextual query rewrites of Stanford's in-car dialogues."""

from collections.abc import Iterator

from recipes.corpora.rows import Dialogue, assistant, dialogue, user
from recipes.corpora.sources import Repository, Sources

ALEXA = Repository(
    "alexa/alexa-dataset-contextual-query-rewrite", "3746d41f297b5064ea9048cbfff90d77bb466eb3"
)
PUBLIC = "modified_kvret_{}_public.no_mturk_ids"


def labelled(sources: Sources, part: str) -> Iterator[Dialogue]:
    """A rewrite stands on a reply. It is used only if it is of the turn just before that reply.

    One of an earlier turn adds slots that were given later, which no rewriter could know.
    """
    for number, record in enumerate(sources.json(ALEXA, PUBLIC.format(part))):
        references = {
            place - 1: rewrite["reformulated_utt"]
            for place, said in enumerate(record["dialogue"])
            if (rewrite := said.get("reformulation")) and rewrite["base_utt_idx"] == place - 1 > 0
        }
        turns = [
            user(said["data"]["utterance"], references.get(place))
            if said["turn"] == "driver"
            else assistant(said["data"]["utterance"])
            for place, said in enumerate(record["dialogue"])
        ]
        if any("reference" in turn for turn in turns):
            domain = record["scenario"]["task"]["intent"]
            yield dialogue(f"incar-{part}-{number}", turns, domain=domain)
