"""The rewriting step inside a Beam pipeline of your own.

python examples/own_pipeline.py [CHECKPOINT]
"""

import sys

import apache_beam as beam

from cgm_core import Turn
from pipelines.transforms import RewriteDialogues

CHATS = {
    "books": ["Who wrote Dune?", "Frank Herbert.", "When was he born?"],
    "people": ["I met Ada today.", "Good.", "Who is that?"],
}


def as_dialogue(chat_id: str, messages: list[str]) -> list[Turn]:
    return [
        Turn(dialogue_id=chat_id, turn_index=i, role="assistant" if i % 2 else "user", text=text)
        for i, text in enumerate(messages)
    ]


def main(model: str | None = None) -> None:
    # Beam's default runner would first download Prism.
    with beam.Pipeline("FnApiRunner") as pipeline:
        _ = (
            pipeline
            | beam.Create(CHATS.items())
            | beam.MapTuple(as_dialogue)
            | RewriteDialogues(model)
            | beam.Filter(lambda turn: turn.status == "rewritten")
            | beam.Map(lambda turn: print(f"{turn.text} -> {turn.rewrite}"))
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
