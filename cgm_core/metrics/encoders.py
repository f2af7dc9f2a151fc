"""Finding and loading the pretrained encoders that metrics use."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError
from transformers import AutoConfig, AutoTokenizer
from transformers.utils import logging

from schemas.errors import InputError

BATCH_SIZE = 64


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Turn a failure to load `name` into an InputError, and hush the report of unused heads."""
    verbosity = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    except (OSError, ValueError, SafetensorError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"the encoder {name} cannot be loaded: {cause}") from error
    finally:
        logging.set_verbosity(verbosity)


def load_config(name: str) -> Any:
    with loading(name):
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def _longest_input(config: Any) -> int:
    # RoBERTa keeps two of its positions for padding.
    return min(getattr(config, "max_position_embeddings", 514) - 2, 512)


def load_tokenizer(name: str) -> Any:
    """A tokenizer that cuts its input to what the encoder can take."""
    longest = _longest_input(load_config(name))
    with loading(name):
        return AutoTokenizer.from_pretrained(
            name, model_max_length=longest, trust_remote_code=False
        )
