PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt
# Two processes that each take every core would both crawl.
PYTEST = OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses 2 --dist loadfile

.PHONY: demo quick test lint wheel

demo: .venv/.installed
	$(BIN)/python -m pipelines.rewrite --output out/demo --overwrite

quick: .venv/.installed-dev
	$(PYTEST) -m "not slow"

test: .venv/.installed-dev
	$(PYTEST)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# The wheel is built from the sdist, so a file that the sdist lacks is missed here too.
wheel: .venv/.installed-dev
	rm -rf dist
	$(BIN)/python -m build

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and \
		"CGM needs Python 3.11 or newer: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	deploy/install-cpu-torch $(BIN)/python
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	deploy/install-cpu-torch $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	touch .venv/.installed $@
