"""The public names and flags of whichever version is imported, as plain data."""

import argparse
import contextlib
import importlib
import inspect
import io
import re
from unittest import mock

OWN_PACKAGES = ("schemas", "cgm_core", "pipelines")


def find(name):
    """`package:Name` or `package:Name.member`."""
    module, _, path = name.partition(":")
    found = importlib.import_module(module)
    for step in path.split("."):
        found = getattr(found, step)
    return found


def exported_by(package):
    """Each name in `__all__`, and the public members of those that are classes of ours."""
    for name in importlib.import_module(package).__all__:
        yield f"{package}:{name}"
        if inspect.isclass(kind := find(f"{package}:{name}")) and _is_ours(kind):
            for member, value in vars(kind).items():
                is_method = inspect.isfunction(value) or isinstance(value, classmethod | property)
                if is_method and not member.startswith("_"):
                    yield f"{package}:{name}.{member}"


def parameters_of(name):
    """As they would be written: `*` comes before the keywords, and `=` marks a default."""
    found = find(name)
    # Rewriter's constructor is internal.
    if not callable(found) or not _is_ours(found) or name == "cgm_core:Rewriter":
        return []
    written = []
    for each in inspect.signature(found).parameters.values():
        if each.kind >= each.VAR_POSITIONAL and "*" not in written:
            written.append("*")
        if each.kind == each.VAR_KEYWORD:
            written.append("**")
        elif each.kind != each.VAR_POSITIONAL:
            written.append(each.name + ("" if each.default is each.empty else "="))
    return written


def flags_of(command):
    """Each flag, with its choices if it lists any."""
    flags, add = {}, argparse._ActionsContainer.add_argument

    def noted(parser, *names, **options):
        choices = re.match(r"\{(.*)\}", options.get("metavar") or "")
        flags.update(dict.fromkeys(names, choices[1].split(",") if choices else []))
        return add(parser, *names, **options)

    main = importlib.import_module(f"pipelines.{command}").main
    with (
        mock.patch.object(argparse._ActionsContainer, "add_argument", noted),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.suppress(SystemExit),
    ):
        main(["--help"])
    return flags


def _is_ours(thing):
    return thing.__module__.partition(".")[0] in OWN_PACKAGES
