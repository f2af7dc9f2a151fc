"""Tiny seeded backbones and checkpoints, made without the network."""

import json

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    BertConfig,
    DebertaV2Config,
    GPT2Config,
    LlamaConfig,
    PreTrainedTokenizerFast,
)

from schemas import Turn

END = "<|endoftext|>"
NAMES = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ida", "Jo", "Kit", "Lou"]
CORPUS = [f" I met {name} today . Who is that ? Who is {name} ? Thanks ; @@ =" for name in NAMES]
DEBERTA_V3 = {
    "relative_attention": True,
    "position_buckets": 256,
    "pos_att_type": ["p2c", "c2p"],
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "initializer_range": 0.1,
}


def tokenizer():
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=400, special_tokens=[END], initial_alphabet=alphabet, show_progress=False
    )
    core.train_from_iterator(CORPUS, trainer)
    return PreTrainedTokenizerFast(tokenizer_object=core, eos_token=END, pad_token=END)


def causal_lm(family):
    torch.manual_seed(0)
    shared = {"vocab_size": 400, "bos_token_id": 0, "eos_token_id": 0, "initializer_range": 0.1}
    if family == "gpt2":
        config = GPT2Config(n_embd=32, n_layer=2, n_head=4, n_positions=512, **shared)
    else:
        config = LlamaConfig(
            hidden_size=32,
            intermediate_size=64,
            num_hidden_layers=2,
            num_attention_heads=4,
            num_key_value_heads=2,
            max_position_embeddings=512,
            **shared,
        )
    return AutoModelForCausalLM.from_config(config)


def save_backbone(folder, family):
    """`family` is gpt2, llama, bert or deberta."""
    words = tokenizer()
    if family in ("bert", "deberta"):
        torch.manual_seed(0)
        words.backend_tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{END} $A", pair=f"{END} $A {END} $B:1", special_tokens=[(END, 0)]
        )
        words.cls_token = words.sep_token = words.unk_token = END
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
        config = BertConfig(vocab_size=400, num_hidden_layers=1, **sizes)
        if family == "deberta":
            config = DebertaV2Config(vocab_size=400, num_hidden_layers=2, **sizes, **DEBERTA_V3)
        model = AutoModel.from_config(config)
    else:
        model = causal_lm(family)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return folder


def dialogue(dialogue_id, name):
    """The copy task: turn 2 needs the name from turn 0, and turn 4 is complete."""
    said = [
        ("user", f"I met {name} today.", f"I met {name} today."),
        ("assistant", "Good.", None),
        ("user", "Who is that?", f"Who is {name}?"),
        ("assistant", "A friend.", None),
        ("user", "Thanks.", "Thanks."),
    ]
    return [
        {"dialogue_id": dialogue_id, "turn_index": i, "role": r, "text": t, "reference": reference}
        for i, (r, t, reference) in enumerate(said)
    ]


def numbered_dialogues(names):
    return [[Turn(**turn) for turn in dialogue(str(n), name)] for n, name in enumerate(names)]


def write_verdicts(path, names):
    """On `numbered_dialogues`: "Who is today?" is wrong."""
    wrong = {"turn_index": 2, "edits": [[7, 11, "today"]], "verdict": "wrong"}
    lines = (json.dumps({"dialogue_id": str(n), **wrong}) + "\n" for n in range(len(names)))
    path.write_text("".join(lines))
    return path
