# Python packages go into .venv. Programs come from PATH, else from Debian or conda-forge (into .tools).
PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
BENCHMARKS ?= $(basename $(notdir $(shell grep -ls '^if __name__' benchmarks/*.py)))
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/bin:/usr/sbin:/sbin

.PHONY: help demo quick test lint bench protos tools constraints

help:  ## List these targets
	@sed -n 's/^\([a-z]*\):.*## /make \1: /p' Makefile

demo: .venv/.core  ## Run a whole search over gRPC; try ARGS=--play
	$(BIN)/narrows demo $(ARGS)

quick: .venv/.dev  ## Check the engine and the file formats, with no other program and no privilege
	$(BIN)/ruff check .
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m 'not slow' -q tests/engine tests/formats $(ARGS)

test: lint tools  ## Run every check and every test
	@# Compiling first keeps it out of the tests' waits, and keeps two workers from writing one cache.
	$(BIN)/python deploy/image/warm_up.py
	$(BIN)/pytest --numprocesses 2 --dist worksteal -ra --no-fold-skipped $(ARGS)

lint: .venv/.dev  ## Check style, types, imports and protos
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf breaking --against tests/release/0.1.0/protos.binpb
	$(BIN)/python scripts/generate_stubs.py --check

bench: .venv/.bench tools  ## Run the benchmarks; BENCHMARKS="NAME ..." picks some
	@status=0; for name in $(BENCHMARKS); do \
		echo "== $$name"; $(BIN)/python -m benchmarks.$$name $(ARGS) || status=1; \
	done; exit $$status

protos: .venv/.dev  ## Generate the Python stubs from protos/
	$(BIN)/python scripts/generate_stubs.py

tools: | $(BIN)/python  ## Install the programs that the tests need
	$(BIN)/python scripts/install_tools.py

constraints: | $(BIN)/python  ## Pin the versions that are now in .venv
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("narrows needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/.core: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable .
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) --editable '.[dev]'
	@touch $@ .venv/.core

.venv/.bench: .venv/.dev
	$(INSTALL) --editable '.[dev,bench]'
	@touch $@
