PYTHON ?= python3
DATA ?= demo
BIN := .venv/bin

# Passed through the environment, so that the shell never parses a path.
export VIMENC_MAKE_DATA := $(value DATA)

.PHONY: book test lint bench

book: .venv/installed
	$(BIN)/vimenc book --data "$$VIMENC_MAKE_DATA" $(OPTIONS)

test: .venv/installed
	$(BIN)/pytest -n 2 --dist loadgroup $(OPTIONS)

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/installed
	$(BIN)/python -m benchmarks.speed $(OPTIONS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@
