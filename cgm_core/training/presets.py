"""The models that the CGM paper compares, and ours. Each is a setting of the one model class."""

PRESETS: dict[str, dict[str, str]] = {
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
