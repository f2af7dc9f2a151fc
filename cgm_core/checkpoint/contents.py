"""A checkpoint's folder, read and checked without torch, so that a bad one is refused at once."""

import hashlib
import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from cgm_core.checkpoint.hub import fetch
from schemas.checkpoint import CHECKPOINT_FORMAT, CheckpointConfig
from schemas.errors import CheckpointError

DEFAULT_CHECKPOINT = Path(__file__).parent.parent / "pretrained"
SHIPPED = {"default": DEFAULT_CHECKPOINT, "large": DEFAULT_CHECKPOINT / "large"}
CONFIG_FILE = "config.json"


def locate(model: str | Path | None) -> Path:
    """The folder of a shipped checkpoint's name, a path or a hub id; the default's for None."""
    if is_shipped(model):
        return SHIPPED[str(model or "default")]
    return fetch(str(model), subfolders=True)


def is_shipped(model: str | Path | None) -> bool:
    """A checkpoint in ./default or ./large takes the name over; any other such folder does not."""
    return model is None or (model in SHIPPED and not Path(model, CONFIG_FILE).exists())


def weights_file(folder: Path, model: str) -> Path:
    return folder / f"{model}.safetensors"


def read_config(folder: Path) -> CheckpointConfig:
    """The folder's config, once its weight files are known to be whole."""
    path = folder / CONFIG_FILE
    try:
        fields = json.loads(path.read_bytes())
        if not isinstance(fields, dict) or "format_version" not in fields:
            raise CheckpointError(f"{folder} is not a CGM checkpoint: {path} has no format_version")
        if fields["format_version"] not in range(1, CHECKPOINT_FORMAT + 1):
            raise CheckpointError(
                f"{folder} has checkpoint format {fields['format_version']}, "
                f"and this version reads up to {CHECKPOINT_FORMAT}: upgrade the package"
            )
        config = CheckpointConfig.model_validate(_migrated(fields))
        for model in config.models:
            path = weights_file(folder, model)
            with safe_open(path, "numpy"):
                pass
    except FileNotFoundError as error:
        raise CheckpointError(f"{folder} is not a whole checkpoint: no {path.name}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise CheckpointError(f"{path} is damaged: {place}: {fault['msg']}") from error
    except (OSError, json.JSONDecodeError, UnicodeDecodeError, SafetensorError) as error:
        raise CheckpointError(f"{path} is damaged: {error}") from error
    return config


def _migrated(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 2 has two switches for steps that are gone: neither held anything trained."""
    for policy in "calibration", "minimal":
        if fields["format_version"] == 2 and isinstance(fields.get(policy), dict):
            gone = "min_doubt", "salvage"
            fields[policy] = {k: v for k, v in fields[policy].items() if k not in gone}
    return fields


def write_config(folder: Path, config: CheckpointConfig) -> None:
    """Written last, so a folder that has a config is whole."""
    unfinished = folder / f"_{CONFIG_FILE}"
    unfinished.write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")
    unfinished.replace(folder / CONFIG_FILE)


def fingerprint(folder: Path) -> str:
    """Changes with anything that could change a rewrite; the config holds the backbones' hashes."""
    digest = hashlib.sha256()
    models = read_config(folder).models
    for path in [folder / CONFIG_FILE, *(weights_file(folder, model) for model in models)]:
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
