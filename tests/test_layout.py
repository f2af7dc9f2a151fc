"""Imports point one way, and what is light stays light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent

HELP_WITHOUT_TORCH = """
import contextlib, sys
from pipelines.__main__ import COMMANDS, main

for command in COMMANDS:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
    assert "torch" not in sys.modules, f"{command} --help imports torch"
"""


def imported_by(package):
    """Top-level names, also those imported inside a function."""
    names = set()
    for path in (REPOSITORY / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("schemas", {"cgm_core", "pipelines", "apache_beam", "torch", "transformers"}),
        ("cgm_core", {"pipelines", "apache_beam"}),
        ("pipelines", set()),
    ],
)
def test_imports_point_one_way(package, forbidden):
    imported = imported_by(package)
    assert "schemas" in imported
    assert not imported & (forbidden | {"tests", "benchmarks", "recipes", "examples"})


def test_help_imports_no_torch():
    command = [sys.executable, "-c", HELP_WITHOUT_TORCH]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("usage: ") == 4
