"""The decoders that ours is measured against."""

import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from cgm_core.generators.cgm.copy_lm import CopyLM
from cgm_core.generators.cgm.heads import mix, normalise
from cgm_core.generators.search.tokens import Prompt
from cgm_core.kernels.tensors import padded, presence


@torch.inference_mode()
def generate(
    model: CopyLM,
    end_id: int,
    prompts: Sequence[Prompt],
    wanted: Mapping[Prompt, Sequence[int]] | None = None,
) -> list[tuple[int, ...]]:
    """transformers' `generate` on the same weights, with the copy head as a logits processor.

    With `wanted` it writes those outputs, whatever the model's probabilities.
    """
    ids = padded([prompt.ids for prompt in prompts], model.device, left=True)
    segments = padded([prompt.segments for prompt in prompts], model.device, left=True)
    seen = {}

    def keep_hidden(module: object, inputs: object, output: object) -> None:
        hidden = output.last_hidden_state
        if not seen:
            seen["memory"] = model.remember(hidden, ids, segments)
        seen["last"] = normalise(hidden[:, -1:])

    def copy_head(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        p_gen, attention = model.head(seen["last"], seen["memory"])
        return mix(logits.softmax(-1), p_gen[:, 0], attention[:, 0], seen["memory"].ids)

    processors = [copy_head] if model.head else []
    if wanted:
        outputs = padded([wanted[prompt] for prompt in prompts], model.device)
        processors.append(
            lambda made, scores: scores.scatter_(1, outputs[:, made.shape[1], None], torch.inf)
        )

    # cuDNN, which torch prefers on an H100, would compile a kernel for each new length.
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    with model.lm.base_model.register_forward_hook(keep_hidden), sdpa_kernel(kernels):
        written = model.lm.generate(
            inputs_embeds=model.embed(ids),
            attention_mask=presence([p.ids for p in prompts], model.device, left=True).long(),
            logits_processor=processors,
            max_new_tokens=max(prompt.max_output for prompt in prompts),
            do_sample=False,
            eos_token_id=end_id,
            pad_token_id=end_id,
        )
    return [
        tuple(output[: min([*output, end_id].index(end_id), prompt.max_output)])
        for output, prompt in zip(written.tolist(), prompts, strict=True)
    ]


def ctranslate2_for(
    model: CopyLM, end_id: int, backbone: str, lengths: dict[Prompt, int]
) -> Callable[[Sequence[Prompt]], list[int]]:
    """CTranslate2 has no copy head: it runs the backbone for as many tokens as we produced."""
    import ctranslate2
    from transformers import AutoTokenizer

    with tempfile.TemporaryDirectory() as folder:
        ctranslate2.converters.TransformersConverter(backbone).convert(folder, force=True)
        generator = ctranslate2.Generator(
            folder, model.device.type, compute_type="float32", intra_threads=torch.get_num_threads()
        )
    spell = AutoTokenizer.from_pretrained(backbone).convert_ids_to_tokens
    last_id = model.lm.config.vocab_size - 1  # the markers lie past it

    def run(prompts: Sequence[Prompt]) -> list[int]:
        made: Counter[int] = Counter()

        def is_done(step: object) -> bool:
            made[step.batch_id] += 1
            return made[step.batch_id] >= lengths[prompts[step.batch_id]]

        results = generator.generate_batch(
            [spell([min(i, last_id) for i in prompt.ids]) for prompt in prompts],
            max_length=1024,
            suppress_sequences=[spell([end_id])],
            include_prompt_in_result=False,
            callback=is_done,
        )
        produced = [len(result.sequences_ids[0]) for result in results]
        if produced != [lengths[prompt] for prompt in prompts]:
            raise RuntimeError(f"CTranslate2 produced other lengths than ours: {produced}")
        return produced

    return run
