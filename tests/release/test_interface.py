"""A program or a command line written for release 0.1.0 still finds all that it names."""

import json
import runpy
from pathlib import Path

import pytest

from pipelines.__main__ import COMMANDS
from pipelines.readers.filetypes import FILE_TYPES
from pipelines.readers.shapes import SHAPES
from tests.release import interface

RELEASED = json.loads((Path(__file__).parent / "written/interface.json").read_text())


def positional(parameters):
    names = [name.removesuffix("=") for name in parameters]
    return names[: names.index("*")] if "*" in names else names


def required(parameters):
    return {name for name in parameters if not name.endswith(("=", "*"))}


@pytest.mark.parametrize("name", RELEASED["names"])
def test_a_name_takes_the_arguments_that_it_took(name):
    assert name in interface.exported_by(name.partition(":")[0])
    then, now = RELEASED["names"][name].split(), interface.parameters_of(name)
    assert positional(now)[: len(positional(then))] == positional(then)
    assert {each.removesuffix("=") for each in then} - {"*"} <= {n.removesuffix("=") for n in now}
    assert required(now) <= required(then)


@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_has_its_flags_and_their_choices(command):
    assert command in COMMANDS
    then, now = RELEASED["flags"][command], interface.flags_of(command)
    assert then.keys() <= now.keys()
    assert [flag for flag in then if now[flag] and not set(then[flag]) <= set(now[flag])] == []


@pytest.mark.filterwarnings("ignore:.*found in sys.modules")
@pytest.mark.parametrize("command", RELEASED["flags"])
def test_a_command_runs_as_a_module(command, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", [command, "--help"])
    with pytest.raises(SystemExit, match="^0$"):
        runpy.run_module(f"pipelines.{command}", run_name="__main__")
    assert capsys.readouterr().out.startswith(f"usage: cgm {command}")


def test_every_format_is_still_known():
    assert set(RELEASED["formats"]) <= {*FILE_TYPES, *SHAPES}
