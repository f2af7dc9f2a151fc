"""Our decoder against transformers, CTranslate2 and the machine's limit, in one run.

python -m benchmarks.speed "$CGM_DATA/logs/sgd.jsonl.gz" [--model DIR] [--turns 200] [--device cuda]

Ours decodes one candidate's edits, and `generate` decodes greedily and freely. So their outputs
differ where ours forces an edit, and where `generate` drops some of the user's words.
"""

import argparse
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from random import Random
from statistics import mean

import torch

from benchmarks import peers
from benchmarks.bench import Dialogues
from benchmarks.decoding import at_best_batch_size, decode, follow_ups, print_rates, timed
from cgm_core import Turn
from cgm_core.checkpoint.contents import locate
from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.search.tokens import Decoded, Prompt
from cgm_core.kernels.precision import choose_device
from cgm_core.kernels.products import plain_product
from cgm_core.rewriting.models import Checkpoint
from pipelines.readers import ReadSettings, read_dialogues


def choose_dialogues(path: str, turns: int) -> list[list[Turn]]:
    """Random dialogues with about `turns` user turns that have history."""
    dialogues, chosen = read_dialogues([path], ReadSettings())[0], []
    for dialogue in Random(0).sample(dialogues, len(dialogues)):
        if turns > 0:
            chosen.append(dialogue)
            turns -= sum(turn.role == "user" for turn in dialogue[1:])
    return chosen


def load(model: str | None, device: str) -> Checkpoint:
    """In fp32 on a CPU, as transformers runs by default."""
    checkpoint = Checkpoint.load(locate(model), with_gate=False, as_stored=True)
    where = choose_device(device)
    checkpoint.prepare(where, "fp32" if where.type == "cpu" else "auto")
    return checkpoint


def prompts_of(checkpoint: Checkpoint, dialogues: Dialogues) -> list[list[Prompt]]:
    read = partial(follow_ups, checkpoint.config, checkpoint.generator.prompter)
    return [[prompt for *_, prompt in read(dialogue)] for dialogue in dialogues]


def distinct_prefixes(sequences: Sequence[Sequence[int]]) -> int:
    places: dict[tuple[int, int], int] = {}
    for sequence in sequences:
        place = -1
        for token in sequence:
            place = places.setdefault((place, token), len(places))
    return len(places)


def limit(model: CopyLM, decoded: Mapping[Prompt, Decoded]) -> tuple[float, float]:
    """Seconds for the matrix products alone, with no prefix read twice, and the best FLOP/s."""
    head = model.lm.get_output_embeddings().weight
    embeddings = {m.weight for m in model.lm.modules() if isinstance(m, torch.nn.Embedding)}
    layers = sum(w.numel() for w in model.lm.base_model.parameters() if w not in embeddings)
    outputs = sum(len(output.probabilities) for output in decoded.values())
    tokens = distinct_prefixes([(*prompt.ids, *output.ids) for prompt, output in decoded.items()])
    matrix = head.new_empty(2048, 2048).normal_()
    product = plain_product(matrix)
    rate = 2 * 2048**3 / min(timed(lambda: product(matrix)[0, 0].item())[0] for _ in range(10))
    return 2 * (layers * tokens + head.numel() * outputs) / rate, rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--model")
    parser.add_argument("--turns", type=int, default=200)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch-sizes", type=int, nargs="+", default=[8, 16, 32])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--ctranslate2", action="store_true", help="pip install ctranslate2")
    arguments = parser.parse_args()

    checkpoint = load(arguments.model, arguments.device)
    model, codec = checkpoint.generator, checkpoint.generator.prompter
    dialogues = prompts_of(checkpoint, choose_dialogues(arguments.log, arguments.turns))
    prompts = [prompt for dialogue in dialogues for prompt in dialogue]
    ours = decode(model, codec, dialogues)
    best = partial(at_best_batch_size, prompts=prompts, sizes=arguments.batch_sizes)
    if arguments.ctranslate2:
        lengths = {prompt: len(output.probabilities) for prompt, output in ours.items()}
        backbone = checkpoint.config.generator.backbone.name
        ctranslate2 = peers.ctranslate2_for(model, codec.end_id, backbone, lengths)

    # The decoders take turns, so that a slow spell of the machine does not fall on one alone.
    rounds: dict[str, list[float]] = defaultdict(list)
    for _ in range(arguments.rounds):
        taken, theirs = best(partial(peers.generate, model, codec.end_id))
        rounds["generate"].append(taken)
        if arguments.ctranslate2:
            rounds["CTranslate2 fp32"].append(best(ctranslate2)[0])
        rounds["ours, no gate"].append(timed(partial(decode, model, codec, dialogues))[0])
        taken, rate = limit(model, ours)
        rounds["the limit"].append(taken)

    print(
        f"{len(prompts)} turns of {mean(len(p.ids) for p in prompts):.0f} prompt and "
        f"{mean(len(ours[p].ids) + 1 for p in prompts):.0f} output tokens "
        f"({mean(len(theirs[p]) + 1 for p in prompts):.0f} from generate); {model.device}, "
        f"{torch.get_num_threads()} threads, {rate / 1e9:.0f} GFLOP/s; "
        f"{sum(ours[p].ids == theirs[p] for p in prompts)} outputs equal generate's"
    )
    print_rates(len(prompts), rounds)


if __name__ == "__main__":
    main()
