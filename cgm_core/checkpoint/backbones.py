"""Pretrained weights: found by name, and held to the hash that a checkpoint was trained on."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.utils import disable_progress_bars

from schemas.checkpoint import Backbone
from schemas.errors import CheckpointError

_MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]
_ONLY_DATA: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}


def first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def fetch(name: str, *, subfolders: bool = False, revision: str | None = None) -> Path:
    """The folder that `name` stands for: itself, or the local copy of a hub repository."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        ignored = None if subfolders else "*/*"
        # A bar is worth showing for the first download alone.
        with (
            disable_progress_bars()
            if try_to_load_from_cache(name, "config.json")
            else nullcontext()
        ):
            folder = snapshot_download(
                name, revision=revision, allow_patterns=_MODEL_FILES, ignore_patterns=ignored
            )
        return Path(folder)
    except (OSError, ValueError) as error:
        raise CheckpointError(
            f"model {name} is not a folder, and the hub did not give it: {first_line(error)}"
        ) from error


def weight_hash(folder: Path) -> str:
    files = sorted(folder.glob("*.safetensors"))
    if not files:
        raise CheckpointError(f"{folder} holds no safetensors weights")
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def describe(name: str) -> Backbone:
    """A local folder is named by its absolute path until a checkpoint bundles it."""
    folder = fetch(name)
    if folder == Path(name).expanduser():
        return Backbone(name=str(folder.resolve()), sha256=weight_hash(folder))
    return Backbone(name=name, sha256=weight_hash(folder), revision=folder.name)


def _verified(backbone: Backbone) -> Path:
    """The hub's main branch, which mirrors and caches have, unless its weights have moved on."""
    for revision in dict.fromkeys([None, backbone.revision]):
        folder = fetch(backbone.name, revision=revision)
        if weight_hash(folder) == backbone.sha256:
            return folder
    raise CheckpointError(
        f"the weights of {backbone.name} are not those that this checkpoint was trained on"
    )


@contextmanager
def _loading(backbone: Backbone) -> Iterator[Path]:
    from transformers.utils import logging

    folder, verbosity = _verified(backbone), logging.get_verbosity()
    logging.disable_progress_bar()
    # Upper layers and pretraining heads are left unread on purpose, which it would warn of.
    logging.set_verbosity_error()
    try:
        yield folder
    except (OSError, ValueError) as error:
        raise CheckpointError(f"{backbone.name} cannot be loaded: {first_line(error)}") from error
    finally:
        logging.set_verbosity(verbosity)


def load_tokenizer(backbone: Backbone) -> Any:
    from transformers import AutoTokenizer

    with _loading(backbone) as folder:
        return AutoTokenizer.from_pretrained(folder, **_ONLY_DATA)


def load_backbone(
    backbone: Backbone, auto_class: Any, layers: int | None = None
) -> tuple[Any, Any]:
    """The model, in fp32 and cut to its lowest `layers`, and its tokenizer."""
    from transformers import AutoConfig, AutoTokenizer

    with _loading(backbone) as folder:
        config = AutoConfig.from_pretrained(folder, **_ONLY_DATA)
        if layers:
            config.num_hidden_layers = min(layers, config.num_hidden_layers)
        options = {"dtype": "float32", "use_safetensors": True, "output_loading_info": True}
        model, loaded = auto_class.from_pretrained(folder, config=config, **options, **_ONLY_DATA)
        if missing := [name for name in loaded["missing_keys"] if "pooler" not in name]:
            raise ValueError(f"it is another kind of model, with no weights for {min(missing)}")
        return model, AutoTokenizer.from_pretrained(folder, **_ONLY_DATA)
