"""The models that the two papers compare, and ours. Each is a setting of one of two classes."""

from typing import Any

CGM_PRESETS: dict[str, dict[str, Any]] = {
    "r-p": {"head": "none", "prompt": "plain", "history": "raw"},
    "rp": {"head": "none", "prompt": "plain"},
    "baseline": {"head": "none"},
    "pg-gpt": {"head": "mask-context"},
    "cgm": {"head": "mask"},
    "cgm-hard-prompt-a": {"head": "mask", "prompt": "hard-a"},
    "cgm-hard-prompt-b": {"head": "mask", "prompt": "hard-b"},
    "cgm-mask-only": {"head": "uniform"},
    "cgm-sep-twice": {"head": "mask", "prompt": "sep-twice"},
    "pointer": {"head": "pointer"},
}

_OUTPUTS: dict[str, dict[str, Any]] = {
    "ptr-lambda": {"pointer": "lambda"},
    "ptr-net": {"pointer": "joint", "vocabulary_size": 0},
    "ptr-gen": {"pointer": "joint", "vocabulary_size": 8000},
    "gen": {"pointer": "none", "vocabulary_size": 8000},
}

TRANSFORMER_PRESETS: dict[str, dict[str, Any]] = {
    f"t-{name}": {"transformer": output | {"network": "transformer"}}
    for name, output in _OUTPUTS.items()
}

LSTM_PRESETS: dict[str, dict[str, Any]] = {
    f"l-{name}": {"transformer": output | {"network": "lstm"}, "backbone": "scratch"}
    for name, output in _OUTPUTS.items()
}

PRESETS = CGM_PRESETS | TRANSFORMER_PRESETS | LSTM_PRESETS
