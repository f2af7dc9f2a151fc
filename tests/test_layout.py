"""Imports point one way, never in a circle, and what is light stays light."""

import ast
import subprocess
import sys
from graphlib import CycleError, TopologicalSorter
from importlib.util import resolve_name
from os.path import commonprefix
from pathlib import Path

import pytest

from pipelines.__main__ import COMMANDS

REPOSITORY = Path(__file__).parent.parent
PACKAGES = ("schemas", "cgm_core", "pipelines")

HELP_WITHOUT_TORCH = """
import contextlib, sys
from pipelines.__main__ import COMMANDS, main

for command in COMMANDS:
    with contextlib.suppress(SystemExit):
        main([command, "--help"])
    assert "torch" not in sys.modules, f"{command} --help imports torch"
"""


def imports_in(package, root=REPOSITORY):
    """(module, what it imports) as tuples of names, also from inside functions and type checks."""
    for path in sorted((root / package).rglob("*.py")):
        importer = path.relative_to(root).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((importer, module_of(alias.name, root)) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                name = resolve_name("." * node.level + (node.module or ""), ".".join(importer[:-1]))
                yield from ((importer, module_of(f"{name}.{a.name}", root)) for a in node.names)


def module_of(name, root):
    """The file that a dotted name is, or is defined in."""
    steps = tuple(name.split("."))
    for module in steps, (*steps, "__init__"), steps[:-1], (*steps[:-1], "__init__"):
        # By the listing: on some file systems `Rewriter.py` would open `rewriter.py`.
        if module and f"{module[-1]}.py" in (p.name for p in root.joinpath(*module[:-1]).glob("*")):
            return module
    return steps


def circle_in(package, root=REPOSITORY):
    """Among the files and subfolders of any one folder. A longer circle shows as one of these."""
    graph = TopologicalSorter()
    for importer, imported in imports_in(package, root):
        if importer != imported:
            depth = len(commonprefix([importer, imported])) + 1
            graph.add(".".join(imported[:depth]), ".".join(importer[:depth]))
    try:
        graph.prepare()
    except CycleError as error:
        return " -> ".join(error.args[1])
    return None


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("schemas", {"cgm_core", "pipelines", "apache_beam", "torch", "transformers"}),
        ("cgm_core", {"pipelines", "apache_beam"}),
        ("pipelines", set()),
    ],
)
def test_imports_point_one_way(package, forbidden):
    imported = {module[0] for _, module in imports_in(package)}
    assert "schemas" in imported
    assert not imported & (forbidden | {"tests", "benchmarks", "recipes", "examples"})


@pytest.mark.parametrize("package", PACKAGES)
def test_no_imports_go_in_a_circle(package):
    assert circle_in(package) is None


@pytest.mark.parametrize(
    "sources",
    [
        {"a.py": "from p import b", "b.py": "def late():\n    from p.a import name"},
        {"a/w.py": "import p.b.x", "b/x.py": "", "b/y.py": "from ..a import z", "a/z.py": ""},
        {"__init__.py": "from p.a import name", "a.py": "from p import other"},
    ],
    ids=["modules", "folders", "through the package"],
)
def test_a_circle_is_found(tmp_path, sources):
    for name, source in sources.items():
        (tmp_path / "p" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "p" / name).write_text(source)
    assert "p.a" in circle_in("p", tmp_path)


def test_help_imports_no_torch():
    command = [sys.executable, "-c", HELP_WITHOUT_TORCH]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("usage: ") == len(COMMANDS)
