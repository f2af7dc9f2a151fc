"""Two parts of QReCC, as other projects have copied them."""

from collections import defaultdict
from collections.abc import Iterator

from recipes.corpora.rows import Dialogue, assistant, dialogue, user
from recipes.corpora.sources import Repository, Sources

INFOCQR = Repository("smartyfh/InfoCQR", "21a6c0ecbdc831396cec50161eb51f81aff81e38")
SAMPLE = "datasets/qrecc/dev-sampled2k-modified.json"
FUNCTION = Repository("DylanJoo/FUNCTION", "4a4646c92d344884d12ebe42a387d6b90963cf6c")
TEST_RESULTS = "src/results/qrecc_test/baseline_history_3-3.jsonl"


def sample(sources: Sources) -> Iterator[Dialogue]:
    """A dialogue runs up to its last sampled question, and only the sampled ones are labelled."""
    conversations = defaultdict(list)
    for record in sources.json(INFOCQR, SAMPLE):
        conversations[record["Conversation_no"]].append(record)
    for number, records in conversations.items():
        last = max(records, key=lambda record: len(record["NewContext"]))
        turns = [
            assistant(text) if place % 2 else user(text)
            for place, text in enumerate([*last["NewContext"], last["Question"]])
        ]
        for record in records:
            turns[len(record["NewContext"])] = user(record["Question"], record["Truth_rewrite"])
        yield dialogue(f"qrecc-{number}", turns, domain="wikipedia")


def natural_questions(sources: Sources) -> Iterator[Dialogue]:
    """There are no answers. A dialogue opens with its first question's rewrite, unlabelled."""
    conversations = defaultdict(list)
    for record in sources.json_lines(FUNCTION, TEST_RESULTS):
        conversations[record["qid"].rpartition("_")[0]].append(record)
    for name, (first, *rest) in conversations.items():
        if name.startswith("nq_"):
            later = (user(record["question"], record["rewritten_question"]) for record in rest)
            turns = [user(first["rewritten_question"]), *later]
            yield dialogue(f"qrecc-test-{name}", turns, domain="search")
