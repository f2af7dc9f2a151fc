"""For Beam's `--setup_file`, which stages the package on workers. See pyproject.toml."""

from setuptools import setup

setup()
