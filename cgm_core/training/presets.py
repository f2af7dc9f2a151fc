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

TRANSFORMER_PRESETS: dict[str, dict[str, Any]] = {
    "t-ptr-lambda": {"transformer": {"pointer": "lambda"}},
    "t-ptr-net": {"transformer": {"pointer": "joint", "vocabulary_size": 0}},
    "t-ptr-gen": {"transformer": {"pointer": "joint", "vocabulary_size": 8000}},
    "t-gen": {"transformer": {"pointer": "none", "vocabulary_size": 8000}},
}

PRESETS = CGM_PRESETS | TRANSFORMER_PRESETS
