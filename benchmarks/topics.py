"""How well `cgm topics` finds the 14 domains of Schema-Guided Dialogue.

python -m benchmarks.topics "$CGM_DATA" [--every N] [--start N] [--model DIR]
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.bench import header, row
from cgm_core import Rewrite, Rewriter
from pipelines.clustering.clusters import fit_clusters
from pipelines.clustering.encoder import SentenceEncoder
from pipelines.clustering.questions import questions_of, vectors
from pipelines.clustering.settings import TopicSettings
from pipelines.readers import read_dialogues

JOINED_UTTERANCES = 6


def compare(dialogues: Sequence[Sequence[Rewrite]]) -> None:
    asked = [
        (said, at) for said in dialogues for at, turn in enumerate(said) if turn.role == "user"
    ]
    domains = np.array([said[at].domain for said, at in asked])
    switches = np.array([at > 0 and said[at].domain != said[at - 1].domain for said, at in asked])
    encode = SentenceEncoder(TopicSettings().encoder)
    # The newest comes first, so that the encoder's limit cuts the oldest.
    joined = [
        " ".join(turn.text for turn in said[at::-1][: JOINED_UTTERANCES + 1]) for said, at in asked
    ]
    ours = vectors([question for said in dialogues for question in questions_of(said)], encode)
    count = len(set(domains))
    forms = [
        ("as typed", encode([said[at].text for said, at in asked]), count),
        ("rewritten", encode([said[at].rewrite for said, at in asked]), count),
        ("with the history joined on", encode(joined), count),
        (f"`cgm topics --topics {count}`", ours, count),
        ("`cgm topics`", ours, None),
    ]
    header(f"{len(asked):,} turns", "topics", "NMI", f"right, of {switches.sum()} after a switch")
    for name, points, wanted in forms:
        topics = np.array(fit_clusters(points, len(dialogues), wanted).assign(points))
        # A topic stands for the domain that most of its turns have.
        meant = {topic: Counter(domains[topics == topic]).most_common(1)[0][0] for topic in topics}
        right = np.array([meant[topic] for topic in topics]) == domains
        agreement = 100 * normalized_mutual_info_score(domains, topics)
        row(name, len(meant), f"{agreement:.1f}", right[switches].sum())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=16, help="take every nth dialogue")
    parser.add_argument("--start", type=int, default=0)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    log, _ = read_dialogues(arguments.data / "logs" / "sgd.jsonl.gz")
    log.sort(key=lambda dialogue: dialogue[0].source_line or 0)
    rewriter = Rewriter.load(arguments.model, effort="fast")
    compare(rewriter.rewrite_dialogues(log[arguments.start :: arguments.every]))
