DATA ?= demo
BIN := .venv/bin

# The first Python on the PATH with the version in .python-version. `make PYTHON=...` names another.
VERSION := $(shell read version < .python-version; echo $$version)
PYTHON ?= $(shell for name in python$(VERSION) python3 python; do \
	case $$($$name --version 2>/dev/null) in ("Python $(VERSION)."*) echo $$name; break;; esac; done)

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

.venv/installed: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# An environment cannot change its Python, so a new version starts it afresh.
.venv/pyvenv.cfg: .python-version
	@test -n "$(PYTHON)" || { \
		echo "vimenc needs Python $(VERSION), and found none on the PATH. Install it from python.org, or with" \
		"'conda create -n vimenc -c conda-forge python=$(VERSION)', or name yours: make PYTHON=/path/to/python" >&2; \
		exit 1; }
	"$(PYTHON)" -m venv --clear .venv
