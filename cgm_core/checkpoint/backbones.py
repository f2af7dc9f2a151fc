"""A checkpoint's backbones, held to the revision and the hashes that it was trained on."""

import hashlib
from pathlib import Path
from typing import Any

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
        sha256=_weight_hash(folder),
        files=_file_hashes(folder),
        revision=None if is_local else folder.name,
    )


def with_file_hashes(backbone: Backbone) -> Backbone:
    """Format 1 hashed the weights alone."""
    return backbone.model_copy(update={"files": _file_hashes(_verified(backbone))})


def load_tokenizer(backbone: Backbone) -> Any:
    return Pretrained(backbone.name, _verified(backbone)).tokenizer()


def load_backbone(
    backbone: Backbone, auto_class: Any, layers: int | None = None
) -> tuple[Any, Any]:
    """The model, in fp32 and cut to its lowest `layers`, and its tokenizer."""
    pretrained = Pretrained(backbone.name, _verified(backbone))
    return pretrained.model(auto_class, layers, use_safetensors=True), pretrained.tokenizer()


def _verified(backbone: Backbone) -> Path:
    try:
        folder = fetch(backbone.name, revision=backbone.revision)
    except CheckpointError:
        if backbone.revision is None:
            raise
        # A mirror or a copied cache may hold the main branch alone. The hashes tell if it will do.
        folder = fetch(backbone.name)
    if _weight_hash(folder) != backbone.sha256:
        raise CheckpointError(
            f"the weights of {backbone.name} are not those that this checkpoint was trained on"
        )
    if backbone.files and (changed := backbone.files.items() ^ _file_hashes(folder).items()):
        names = ", ".join(sorted({name for name, _ in changed}))
        raise CheckpointError(
            f"{backbone.name} is not as it was when this checkpoint was trained, in {names}"
        )
    return folder


def _weight_hash(folder: Path) -> str:
    files = sorted(folder.glob("*.safetensors"))
    if not files:
        raise CheckpointError(f"{folder} holds no safetensors weights")
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _file_hashes(folder: Path) -> dict[str, str]:
    """Git may change the line ends of a bundled backbone, which changes no output."""
    paths = sorted({path for pattern in _CONFIG_AND_TOKENIZER for path in folder.glob(pattern)})
    return {
        path.name: hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
        for path in paths
    }
