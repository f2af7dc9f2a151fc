PYTHON ?= python3
BIN = .venv/bin
INSTALL = $(BIN)/python -m pip install --constraint constraints.txt

.PHONY: demo test lint

demo: .venv/.installed
	$(BIN)/python -m pipelines.rewrite --output out/demo --overwrite

test: .venv/.installed-dev
	$(BIN)/python -m pytest

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/.installed-dev: .venv/.installed
	$(INSTALL) --editable '.[dev]'
	touch $@
