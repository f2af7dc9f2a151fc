"""Some files of Schema-Guided Dialogue's training set, with each turn's domain and no rewrites."""

from collections.abc import Iterator

from recipes.corpora.rows import Dialogue, assistant, dialogue, user
from recipes.corpora.sources import Repository, Sources

SGD = Repository("google-research-datasets/dstc8-schema-guided-dialogue")
# The benchmarks take dialogues from the start, so the order matters.
FILES = [
    f"train/dialogues_{number:03}.json"
    for number in (7, 19, 31, 44, 63, 95, 108, 122, 1, 4, 10, 13, 16, 22, 25, 28, 34, 40, 43)
]


def log(sources: Sources) -> Iterator[Dialogue]:
    for path in FILES:
        for record in sources.json(SGD, path):
            turns = [
                (user if said["speaker"] == "USER" else assistant)(
                    said["utterance"], domain=said["frames"][0]["service"].split("_")[0].lower()
                )
                for said in record["turns"]
            ]
            yield dialogue(f"sgd-{record['dialogue_id']}", turns)
