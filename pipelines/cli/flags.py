"""Flags made from settings, and settings made from flags."""

import argparse
from collections.abc import Collection, Mapping
from types import NoneType, UnionType
from typing import Any, Literal, NoReturn, TypeVar, Union, get_args, get_origin

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from pipelines.readers import ReadSettings
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.shapes import SHAPES
from schemas.errors import InputError
from schemas.settings import Settings

AnySettings = TypeVar("AnySettings", bound=Settings)
# What --help says under a group's heading.
_NOTES: dict[type[Settings], str] = {
    ReadSettings: f"File types: {', '.join(FILE_TYPES)}. Record shapes: {', '.join(SHAPES)}."
}


class Parser(argparse.ArgumentParser):
    """Takes no abbreviations, which could swallow one of Beam's flags, and raises its faults."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(message)


def add_settings(
    parser: argparse.ArgumentParser,
    settings: type[Settings],
    title: str | None = None,
    *,
    skip: Collection[str] = (),
) -> None:
    """A flag for each field, named by its alias if it has one.

    A tuple takes `a,b`, a dict takes `KEY=VALUE`, and both may be repeated.
    """
    group = parser.add_argument_group(title, _NOTES.get(settings)) if title else parser
    for name, field in settings.model_fields.items():
        if name in skip:
            continue
        flag, shape = _flag(name, field), _shape(name, field)
        common: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS}
        group.add_argument(flag, help=described(field).replace("%", "%%"), **shape, **common)
        # Beam's flags have underscores, and so have a Flex Template's parameters.
        if "-" in flag[2:]:
            spelling = "--" + flag[2:].replace("-", "_")
            group.add_argument(spelling, help=argparse.SUPPRESS, **shape, **common)
        if field.default is True:
            opposite = f"--no-{flag[2:]}"
            group.add_argument(opposite, action="store_false", help=f"{flag} false", **common)


def parse_settings(arguments: argparse.Namespace, settings: type[AnySettings]) -> AnySettings:
    """The settings that the flags of `add_settings` describe."""
    fields = {field.alias or name: (name, field) for name, field in settings.model_fields.items()}
    given = {
        key: _value(name, field, getattr(arguments, name))
        for key, (name, field) in fields.items()
        if hasattr(arguments, name)
    }
    try:
        return settings.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ")
        if fault["loc"]:
            message = f"{_flag(*fields[str(fault['loc'][0])])} {fault['input']}: {message}"
        raise InputError(message) from error


def described(field: FieldInfo) -> str:
    """What a setting is for, with its default."""
    default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    is_worth_saying = type(default) in (str, int, float) and default != ""
    return (field.description or "") + (f" (default: {default})" if is_worth_saying else "")


def _flag(name: str, field: FieldInfo) -> str:
    return "--" + (field.alias or name).replace("_", "-")


def _kind(field: FieldInfo) -> Any:
    """The field's type, less its `| None`."""
    kind = field.annotation
    if get_origin(kind) in (Union, UnionType):
        return next(member for member in get_args(kind) if member is not NoneType)
    return kind


def _shape(name: str, field: FieldInfo) -> dict[str, Any]:
    kind = _kind(field)
    if kind is bool:
        return {"nargs": "?", "const": True, "metavar": "BOOL"}
    if get_origin(kind) in (dict, Mapping):
        return {"action": "append", "metavar": "KEY=VALUE"}
    if get_origin(kind) is tuple:
        return {"action": "append", "metavar": _metavar(name, get_args(kind)[0]) + ",..."}
    return {"metavar": _metavar(name, kind)}


def _metavar(name: str, kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "{" + ",".join(map(str, get_args(kind))) + "}"
    return {int: "N", float: "X"}.get(kind, name.upper())


def _value(name: str, field: FieldInfo, given: Any) -> Any:
    origin = get_origin(_kind(field))
    if origin is tuple:
        return [item.strip() for items in given for item in items.split(",") if item.strip()]
    if origin in (dict, Mapping):
        if malformed := [pair for pair in given if "=" not in pair]:
            raise InputError(f"{_flag(name, field)} takes KEY=VALUE, not {malformed[0]}")
        return dict(pair.split("=", 1) for pair in given)
    return given
