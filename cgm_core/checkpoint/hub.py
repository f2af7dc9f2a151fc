"""The one way to fetch and load a pretrained model, from the hub or from a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
from huggingface_hub import snapshot_download, try_to_load_from_cache
from huggingface_hub.utils import disable_progress_bars
from safetensors import SafetensorError

from schemas.errors import CheckpointError

_MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.model"]


def fetch(name: str, *, subfolders: bool = False, revision: str | None = None) -> Path:
    """The folder that `name` stands for: itself, or the local copy of a hub repository."""
    if Path(name).expanduser().is_dir():
        return Path(name).expanduser()
    try:
        ignored = None if subfolders else "*/*"
        is_cached = try_to_load_from_cache(name, "config.json", revision=revision)
        download = partial(
            snapshot_download,
            name,
            revision=revision,
            allow_patterns=_MODEL_FILES,
            ignore_patterns=ignored,
        )
        if not is_cached:
            return Path(download())
        # A bar is worth showing for the first download alone.
        with disable_progress_bars():
            try:
                return Path(download())
            except httpx2.ProxyError:
                # The hub's client uses the cache when the network is down, but not in this case.
                return Path(download(local_files_only=True))
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise CheckpointError(
            f"model {name} is not a folder, and the hub did not give it: {_first_line(error)}"
        ) from error


class Pretrained:
    """A model by its hub id or path, or in a `folder` already fetched. Its code is never run."""

    def __init__(self, name: str, folder: Path | None = None) -> None:
        self._name, self._source = name, folder or name
        self._options = {"trust_remote_code": False, "local_files_only": folder is not None}

    def config(self) -> Any:
        from transformers import AutoConfig

        return self._load(AutoConfig)

    def tokenizer(self, **options: Any) -> Any:
        from transformers import AutoTokenizer

        return self._load(AutoTokenizer, **options)

    def model(
        self, auto_class: Any, layers: int | None = None, dtype: str = "float32", **options: Any
    ) -> Any:
        """Cut to its lowest `layers`."""
        config = self.config()
        if layers:
            config.num_hidden_layers = min(layers, config.num_hidden_layers)
        model, loaded = self._load(
            auto_class,
            config=config,
            dtype=dtype,
            output_loading_info=True,
            # By default, on a GPU, transformers downloads kernels that no hash of ours covers.
            use_kernels=False,
            **options,
        )
        if missing := [name for name in loaded["missing_keys"] if "pooler" not in name]:
            raise self._fault(f"it is another kind of model, with no weights for {min(missing)}")
        return model

    def _load(self, auto_class: Any, **options: Any) -> Any:
        try:
            with _hushed():
                return auto_class.from_pretrained(self._source, **self._options, **options)
        except (OSError, ValueError, SafetensorError, httpx2.HTTPError) as error:
            raise self._fault(_first_line(error)) from error

    def _fault(self, cause: str) -> CheckpointError:
        return CheckpointError(f"{self._name} cannot be loaded: {cause}")


@contextmanager
def _hushed() -> Iterator[None]:
    """Upper layers and pretraining heads are left unread on purpose, which it would warn of."""
    from transformers.utils import logging

    verbosity = logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)


def _first_line(error: BaseException) -> str:
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return f"the proxy answered {line}" if isinstance(error, httpx2.ProxyError) else line
