"""Tiny seeded backbones and checkpoints, made without the network."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    BertConfig,
    GPT2Config,
    LlamaConfig,
    PreTrainedTokenizerFast,
)

END = "<|endoftext|>"
NAMES = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal", "Ida", "Jo", "Kit", "Lou"]
CORPUS = [f" I met {name} today . Who is that ? Who is {name} ? Thanks ; @@ =" for name in NAMES]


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
    """`family` is gpt2, llama or bert."""
    words = tokenizer()
    if family == "bert":
        torch.manual_seed(0)
        words.backend_tokenizer.post_processor = processors.TemplateProcessing(
            single=f"{END} $A", pair=f"{END} $A {END} $B:1", special_tokens=[(END, 0)]
        )
        words.cls_token = words.sep_token = words.unk_token = END
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
        model = AutoModel.from_config(BertConfig(vocab_size=400, num_hidden_layers=1, **sizes))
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
