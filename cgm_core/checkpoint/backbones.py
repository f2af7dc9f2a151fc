"""A checkpoint's backbones, held to the revision and the hashes that it was trained on."""

import hashlib
from pathlib import Path
from typing import Any

from safetensors import safe_open

from cgm_core.checkpoint.hashes import has_weight_hash, weight_files, weight_hash
from cgm_core.checkpoint.hub import Pretrained, fetch
from schemas.checkpoint import Backbone
from schemas.errors import CheckpointError

# All that decides a backbone's output besides its weights.
_CONFIG_AND_TOKENIZER = (
    "config.json",
    "*.safetensors.index.json",
    "*token*.json",
    "*vocab*.json",
    "*vocab*.txt",
    "merges.txt",
    "*.model",
)


def describe(name: str) -> Backbone:
    """A local folder is named by its absolute path until a checkpoint bundles it."""
    folder = fetch(name)
    is_local = folder == Path(name).expanduser()
    return Backbone(
        name=str(folder.resolve()) if is_local else name,
        sha256=weight_hash(folder),
        files=_file_hashes(folder),
        revision=None if is_local else folder.name,
    )


def with_file_hashes(backbone: Backbone) -> Backbone:
    """Format 1 hashed the weights alone."""
    return backbone.model_copy(update={"files": _file_hashes(_verified(backbone))})


def load_tokenizer(backbone: Backbone) -> Any:
    return Pretrained(backbone.name, _verified(backbone)).tokenizer()


def load_backbone(
    backbone: Backbone, auto_class: Any, layers: int | None = None, *, as_stored: bool = False
) -> tuple[Any, Any]:
    """The model, in fp32 and cut to its lowest `layers`, and its tokenizer.

    With `as_stored` the weights keep the type of their file, and are read when they are first used.
    """
    folder = _verified(backbone)
    pretrained = Pretrained(backbone.name, folder)
    dtype = _stored_type(folder) if as_stored else "float32"
    return pretrained.model(auto_class, layers, dtype, use_safetensors=True), pretrained.tokenizer()


def _verified(backbone: Backbone) -> Path:
    try:
        folder = fetch(backbone.name, revision=backbone.revision)
    except CheckpointError:
        if backbone.revision is None:
            raise
        # A mirror or a copied cache may hold the main branch alone. The hashes tell if it will do.
        folder = fetch(backbone.name)
    if not has_weight_hash(folder, backbone.sha256):
        raise CheckpointError(
            f"the weights of {backbone.name} are not those that this checkpoint was trained on"
        )
    if backbone.files and (changed := backbone.files.items() ^ _file_hashes(folder).items()):
        names = ", ".join(sorted({name for name, _ in changed}))
        raise CheckpointError(
            f"{backbone.name} is not as it was when this checkpoint was trained, in {names}"
        )
    return folder


def _stored_type(folder: Path) -> str:
    """By the files themselves: a config may name a type that would round the weights."""
    types = set()
    for path in weight_files(folder):
        with safe_open(path, "numpy") as file:
            types |= {file.get_slice(name).get_dtype() for name in file.keys()}  # noqa: SIM118
    return {("BF16",): "bfloat16", ("F16",): "float16"}.get(tuple(types), "float32")


def _file_hashes(folder: Path) -> dict[str, str]:
    """Git may change the line ends of a bundled backbone, which changes no output."""
    paths = sorted({path for pattern in _CONFIG_AND_TOKENIZER for path in folder.glob(pattern)})
    return {
        path.name: hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        for path in paths
    }
