"""The Flex Template's parameters, made from the settings of `rewrite`.

python -m deploy.make_metadata > deploy/metadata.json
"""

import json
from collections.abc import Iterator
from typing import Any

from cgm_core.checkpoint.contents import SHIPPED
from pipelines.cli.flags import described
from pipelines.rewrite import SETTINGS

_IN_A_BUCKET = r"^gs://[^\n\r]+$"
_CHECKPOINT = rf"^({'|'.join(SHIPPED)}|gs://[^\n\r]+)$"


def metadata() -> dict[str, Any]:
    return {
        "name": "CGM rewrite",
        "description": "Rewrites each user turn of dialogue logs so that it stands alone, "
        "and writes Parquet, metrics and a report.",
        "parameters": [
            _required("input", "a file, folder or glob", _IN_A_BUCKET),
            _required("output", "a folder; the same parameters resume a run in it", _IN_A_BUCKET),
            _required("sdk_container_image", "the image built from deploy/Dockerfile", None),
            _optional("model", "default, large, or a checkpoint's folder", _CHECKPOINT),
            _optional("after", "a finished run, from which the dialogues go on", _IN_A_BUCKET),
            *_from_settings(),
        ],
    }


def _from_settings() -> Iterator[dict[str, Any]]:
    for settings in SETTINGS.values():
        schemas = settings.model_json_schema()["properties"]
        for name, field in settings.model_fields.items():
            key = field.alias or name
            yield _optional(key, described(field), _pattern(schemas[key]))


def _required(name: str, purpose: str, pattern: str | None) -> dict[str, Any]:
    label = name.replace("_", " ").capitalize()
    parameter = {"name": name, "label": label, "helpText": purpose, "paramType": "TEXT"}
    return {**parameter, "regexes": [pattern]} if pattern else parameter


def _optional(name: str, purpose: str, pattern: str | None) -> dict[str, Any]:
    return _required(name, purpose, pattern) | {"isOptional": True}


def _pattern(schema: dict[str, Any]) -> str | None:
    """Lets Dataflow refuse a plain mistake before it starts a launcher, which checks the rest."""
    match schema:
        case {"anyOf": [kind, {"type": "null"}]}:
            return _pattern(kind)
        case {"pattern": str(pattern)}:
            return pattern
        case {"enum": choices}:
            return f"^{_one_of(choices)}$"
        case {"items": {"enum": choices}}:
            return f"^{_one_of(choices)}(,{_one_of(choices)})*$"
        case {"additionalProperties": {"enum": choices}}:
            return f"^.+={_one_of(choices)}$"
        case {"type": "object"}:
            return "^.+=.*$"
        case {"type": "boolean"}:
            return "^(true|false)$"
        case {"type": "integer", "minimum": least}:
            return "^[1-9][0-9]*$" if least else "^[0-9]+$"
        case {"type": "number", "minimum": 0, "maximum": 1}:
            return r"^(0(\.[0-9]+)?|1(\.0+)?)$"
    return None


def _one_of(choices: list[str]) -> str:
    return f"({'|'.join(choices)})"


if __name__ == "__main__":
    print(json.dumps(metadata(), indent=2))
