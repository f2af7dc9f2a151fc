"""Our decoder against transformers' `generate`, with no download and no data.

python -m benchmarks.offline [--shapes 360M 1.7B] [--turns 200] [--device cuda]

The weights are random, in the shapes of SmolLM2, and the prompts and outputs are recorded.
Each side computes all of its probabilities, the copy head's included, and only then is told to
choose the recorded token. Drafts still come from the prompt, and are refused where they are wrong.
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import mean
from unittest import mock

import torch
from transformers import AutoModelForCausalLM, LlamaConfig

from benchmarks import peers
from benchmarks.decoding import at_best_batch_size, decode, print_rates, timed
from benchmarks.recording import Output, Recording, SteeredSearch
from cgm_core.generators.cgm import edit_decoder
from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.search.tokens import Prompt
from cgm_core.kernels.precision import choose_device, choose_precision
from schemas.checkpoint import GeneratorShape

VOCABULARY = 49152
# The width, the width of the MLP, the layers, the heads, and the heads of keys and values.
SHAPES = {
    "360M": (960, 2560, 32, 15, 5),
    "1.7B": (2048, 8192, 24, 32, 32),
    "tiny": (16, 32, 2, 2, 1),
}
BATCH_SIZES = {"cpu": [8, 32], "cuda": [512]}


def random_model(shape: str) -> CopyLM:
    width, mlp_width, layers, heads, key_heads = SHAPES[shape]
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=width,
        intermediate_size=mlp_width,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        num_key_value_heads=key_heads,
        max_position_embeddings=8192,
        tie_word_embeddings=True,
    )
    torch.manual_seed(0)
    return CopyLM(AutoModelForCausalLM.from_config(config), GeneratorShape(lora_rank=0))


def first_dialogues(recording: Recording, turns: int) -> list[Mapping[Prompt, Output]]:
    chosen: list[Mapping[Prompt, Output]] = []
    for dialogue in recording.dialogues:
        if sum(map(len, chosen)) < turns:
            chosen.append(dialogue)
    return chosen


def race(
    model: CopyLM, recording: Recording, turns: int, batch_sizes: Sequence[int], rounds: int
) -> None:
    chosen = first_dialogues(recording, turns)
    wanted = {prompt: output for dialogue in chosen for prompt, output in dialogue.items()}
    dialogues = list(map(list, chosen))
    prompts = [prompt for dialogue in dialogues for prompt in dialogue]
    generate = partial(peers.generate, model, recording.end_id, wanted=wanted)
    seconds: dict[str, list[float]] = defaultdict(list)
    with mock.patch.object(edit_decoder, "EditSearch", partial(SteeredSearch, wanted=wanted)):
        # A GPU takes its memory and loads its kernels in the first seconds.
        decode(model, recording, dialogues if model.device.type == "cuda" else dialogues[:2])
        # The decoders take turns, so that a slow spell of the machine does not fall on one alone.
        for _ in range(rounds):
            taken, theirs = at_best_batch_size(generate, prompts, batch_sizes)
            seconds["generate"].append(taken)
            taken, ours = timed(partial(decode, model, recording, dialogues))
            seconds["ours"].append(taken)
            if not all(ours[p].ids == theirs[p] == wanted[p][:-1] for p in prompts):
                raise RuntimeError("a decoder did not write the recorded outputs")
    print(
        f"{len(prompts)} turns of {mean(len(p.ids) for p in prompts):.0f} prompt and "
        f"{mean(len(wanted[p]) for p in prompts):.0f} output tokens; both wrote those recorded"
    )
    print_rates(len(prompts), seconds)


def main(flags: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=["360M", "1.7B"])
    parser.add_argument("--turns", type=int, help="by default 32 on a CPU, and all on a GPU")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--batch-sizes", type=int, nargs="+", help="of generate; the best counts")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args(flags)

    recording, device = Recording.read(), choose_device(arguments.device)
    on_cpu = device.type == "cpu"
    turns = arguments.turns or (32 if on_cpu else sum(map(len, recording.dialogues)))
    # On a CPU in fp32, as transformers runs by default.
    precision = "fp32" if on_cpu else choose_precision("auto", device)
    machine = f"{torch.get_num_threads()} threads" if on_cpu else torch.cuda.get_device_name(device)
    for shape in arguments.shapes:
        print(f"\n{shape}, {precision}, {machine}")
        with device:
            model = random_model(shape)
        model.prepare(device, precision)
        batch_sizes = arguments.batch_sizes or BATCH_SIZES[device.type]
        race(model, recording, turns, batch_sizes, arguments.rounds)


if __name__ == "__main__":
    main()
