"""From Beam's flags to a runner."""

import argparse
import difflib
import importlib
import re
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import (
    PipelineOptions,
    StandardOptions,
    TestOptions,
)
from apache_beam.runners.runner import create_runner
from pydantic import Field

from pipelines.runners.base import Runner
from pipelines.runners.local import LocalRunner
from schemas.errors import InputError
from schemas.settings import Settings

_EXTRAS = {
    "dask": ("dask", "apache_beam.runners.dask.dask_runner"),
    "dataflow": ("gcp", "google.cloud.dataflow"),
}


class HintSettings(Settings):
    """What the rewrite stage asks of Dataflow. The other stages keep the default machines."""

    accelerator: str | None = Field(
        None,
        pattern=r"^type:[ -~]+$",
        description="GPUs for the rewrite stage: type:nvidia-l4;count:1;install-nvidia-driver",
    )
    min_ram: str | None = Field(
        None, pattern=r"^\d+(\.\d+)?[MG]i?B$", description="memory for that stage, such as 16GB"
    )


def choose_runner(
    flags: Sequence[str] = (), hints: HintSettings | None = None, own_flags: Iterable[str] = ()
) -> Runner:
    """`flags` are those that the command did not know; `own_flags` serve to suggest a spelling."""
    name = (_parse_runner(flags) or "direct").rpartition(".")[2].lower().removesuffix("runner")
    # Before the flags are checked: Dask's exist only once its runner is imported.
    if name in _EXTRAS:
        _import_extra(*_EXTRAS[name])
    _check_flags(flags, own_flags)
    options = PipelineOptions(list(flags))
    FileSystems.set_options(options)
    given_hints = hints.model_dump(exclude_none=True) if hints else {}
    if name == "dataflow":
        from pipelines.runners.dataflow import DataflowRunner

        return DataflowRunner(options, given_hints)
    standard = options.view_as(StandardOptions)
    if given_hints or standard.no_wait_until_finish or options.view_as(TestOptions).dry_run:
        raise InputError(
            "--accelerator, --min-ram, --dry_run and --no_wait_until_finish "
            "need --runner DataflowRunner"
        )
    if name == "dask":
        from pipelines.runners.dask import DaskRunner

        return DaskRunner(options)
    if name in ("direct", "switchingdirect", "fnapi"):
        return LocalRunner(options)
    try:
        return Runner(create_runner(standard.runner), options)
    except (ValueError, ImportError, AttributeError) as error:
        raise InputError(
            f"no runner is called {standard.runner}: try DirectRunner, DaskRunner or DataflowRunner"
        ) from error


def flags_of(parser: argparse.ArgumentParser) -> list[str]:
    """Those that its usage line shows."""
    return re.findall(r"--[\w-]+", parser.format_usage())


def _parse_runner(flags: Sequence[str]) -> str | None:
    runner: str | None = _beams_parser().parse_known_args(flags)[0].runner
    return runner


def _beams_parser() -> Any:
    """With the flags of every options class imported so far. It raises its faults."""
    parsers: list[Any] = []
    PipelineOptions([]).get_all_options(add_extra_args_fn=parsers.append)
    [parser] = parsers
    parser.error = _refuse
    return parser


def _refuse(message: str) -> NoReturn:
    raise InputError(message)


def _import_extra(extra: str, module: str) -> None:
    try:
        importlib.import_module(module)
    except (ImportError, AttributeError) as error:
        raise InputError(
            f"this runner needs the {extra} extra: pip install 'apache-beam[{extra}]'"
        ) from error


def _check_flags(flags: Sequence[str], own_flags: Iterable[str]) -> None:
    """Beam only warns of a flag that it does not know, and a long job would run without it."""
    parser = _beams_parser()
    if unknown := parser.parse_known_args(flags)[1]:
        flag = unknown[0].partition("=")[0]
        if not flag.startswith("-"):
            raise InputError(f"unexpected argument {unknown[0]}: quote a glob, or repeat --input")
        if flag.startswith("--dask_") and flag not in flags_of(parser):
            raise InputError(f"unknown flag {flag}: Dask's flags need --runner DaskRunner")
        close = difflib.get_close_matches(flag, [*own_flags, *flags_of(parser)], 1)
        raise InputError(f"unknown flag {flag}" + (f": did you mean {close[0]}?" if close else ""))
