"""Tokens a second through the gate's encoder, and the error of its states against fp32.

python -m benchmarks.encoder "$CGM_DATA/logs/sgd.jsonl.gz"
"""

import argparse
import time
from functools import partial

import torch
from torch.nn.utils.rnn import pad_sequence

from benchmarks.bench import header, row
from cgm_core.checkpoint.adapters import merge_adapter
from cgm_core.checkpoint.contents import locate
from cgm_core.kernels.encoder import fast_encoder
from cgm_core.kernels.tensors import presence
from cgm_core.rewriting.models import Checkpoint
from pipelines.readers import ReadSettings, read_dialogues

WINDOW, MAX_TOKENS, BATCH = 6, 170, 8


def plain(encoder, embedded, lengths):
    own = presence([range(length) for length in lengths], embedded.device)
    padded = pad_sequence(embedded.split(lengths), batch_first=True)
    return encoder.encoder(padded, attention_mask=own[:, None, None]).last_hidden_state[own]


def batches_of(gate, log, turns):
    """Of like lengths, which spares transformers most of its padding."""
    dialogues, _ = read_dialogues([log], ReadSettings())
    pairs = [
        (" | ".join(said.text for said in dialogue[max(0, index - WINDOW) : index]), turn.text)
        for dialogue in dialogues[:turns]
        for index, turn in enumerate(dialogue)
        if index and turn.role == "user"
    ]
    encode = partial(gate.tokenizer, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
    encoded = [encode(*pair, return_token_type_ids=True) for pair in pairs[:turns]]
    rows = [gate.encoder.embeddings(one.input_ids, one.token_type_ids)[0] for one in encoded]
    rows.sort(key=len)
    batches = (rows[start : start + BATCH] for start in range(0, len(rows), BATCH))
    return [(torch.cat(batch), list(map(len, batch))) for batch in batches]


@torch.inference_mode()
def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log")
    parser.add_argument("--model")
    parser.add_argument("--turns", type=int, default=256)
    parser.add_argument("--precisions", nargs="+", default=["fp32", "int8"])
    arguments = parser.parse_args()
    gate = Checkpoint.load(locate(arguments.model), with_generator=False).gate
    merge_adapter(gate)
    batches = batches_of(gate, arguments.log, arguments.turns)
    ways = {"transformers, fp32": partial(plain, gate.encoder)} | {
        f"packed, {name}": fast_encoder(gate.encoder, name) for name in arguments.precisions
    }
    seconds, states = dict.fromkeys(ways, 0.0), {name: [] for name in ways}
    for encode in ways.values():
        encode(*batches[-1])
    for batch in batches:  # in turns, so that a change in the machine's pace falls on all alike
        for name, encode in ways.items():
            start = time.perf_counter()
            states[name].append(encode(*batch))
            seconds[name] += time.perf_counter() - start

    exact = torch.cat(states["transformers, fp32"])
    turns = sum(len(lengths) for _, lengths in batches)
    print(f"{turns} turns of {len(exact) / turns:.0f} tokens, on {torch.get_num_threads()} threads")
    header("encoder", "tokens/s", "turns/s", "mean error of a state")
    for name, spent in seconds.items():
        error = ((torch.cat(states[name]) - exact).norm(dim=1) / exact.norm(dim=1)).mean()
        row(name, f"{len(exact) / spent:,.0f}", f"{turns / spent:.1f}", f"{error:.1%}")


if __name__ == "__main__":
    main()
