"""Examples a second in training a checkpoint's generator and gate on real chats.

python -m benchmarks.training "$CGM_DATA" [--model DIR]
"""

import argparse
import time
from contextlib import nullcontext
from pathlib import Path

from benchmarks.bench import header, row
from cgm_core.checkpoint.contents import locate
from cgm_core.gate.classifier import length
from cgm_core.generators.transcript.teaching import packed
from cgm_core.kernels.frozen import layers_of, sped_up
from cgm_core.kernels.precision import choose_precision
from cgm_core.rewriting.models import Checkpoint
from cgm_core.training.data.lessons import Group, Mix, Teacher
from cgm_core.training.data.samples import samples_of
from cgm_core.training.data.transcripts import TranscriptTeacher
from cgm_core.training.loop import in_batches, losses_of
from pipelines.readers import ReadSettings, read_dialogues
from schemas.recipe import Augmentation, GeneratorRecipe, Source

FROZEN_LAYERS = 8


def learn(model, batch) -> None:
    for part in losses_of(model, batch):
        part.backward()


def rate(model, batches) -> str:
    """The first batch warms up."""
    learn(model.train(), batches[0])
    start = time.perf_counter()
    for batch in batches[1:]:
        learn(model, batch)
    seconds = time.perf_counter() - start
    # A transcript's lesson is a dialogue, with a branch for each of its turns.
    turns = sum(len(getattr(one, "branches", [one])) for batch in batches[1:] for one in batch)
    return f"{turns / seconds:.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model")
    arguments = parser.parse_args()
    data, checkpoint = arguments.data, Checkpoint.load(locate(arguments.model))
    generator, gate, shape = checkpoint.generator, checkpoint.gate, checkpoint.config.generator
    dialogues, _ = read_dialogues([f"{data}/chats/*.train.jsonl"], ReadSettings())
    samples = list(samples_of(dialogues[::8], shape.window, shape.focus))
    teacher, mix = (
        Teacher(checkpoint.config, generator),
        Mix([Group(samples, 1)], Augmentation(), 0),
    )
    if shape.prompt == "transcript":
        transcripts = TranscriptTeacher(checkpoint.config, generator.prompter, GeneratorRecipe(), 0)
        lessons = list(transcripts.lessons(Source(input="chats"), dialogues[::8], 1))
        for_generator = packed(lessons, 8, 0)[:4]
    else:
        for_generator = in_batches(teacher.for_generator(mix), 8, len, 0)[:4]
    if checkpoint.config.has_editor:
        for_gate = in_batches(teacher.for_editor(gate, mix), 16, len, 0)[:4]
    else:
        for_gate = in_batches(teacher.for_gate(mix), 16, lambda one: length(one[0]), 0)[:4]

    fastest = choose_precision("auto", generator.device)
    header("examples a second", "generator", "gate and editor")
    for name, manner in (("peft, fp32", lambda *_: nullcontext()), (fastest, sped_up)):
        with manner(generator, fastest), manner(gate, fastest):
            row(name, rate(generator, for_generator), rate(gate, for_gate))
    # Layers below the adapters have no backward pass to spare.
    layers = len(layers_of(generator))
    frozen = layers - min(shape.adapted_layers or layers, layers) + FROZEN_LAYERS
    with sped_up(generator, fastest, frozen):
        row(f"{fastest}, {frozen} layers frozen", rate(generator, for_generator), "")
