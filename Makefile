PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 3 --dist worksteal
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: run bytecode test test-faults test-clients lint bench-setup openapi

run: .venv/.run
	@exec $(BIN)/spanfit serve

test: bytecode
	$(PYTEST) -m 'not faults'

test-faults: bytecode
	$(PYTEST) -m faults

# Or, where Python may not write its own, each of the tests' many processes compiles the source.
bytecode: .venv/.test
	$(BIN)/python -m compileall -q service migrations

test-clients: .venv/.lint
	PYTHONPATH=$(CURDIR) $(CURDIR)/$(BIN)/python .ci/clients/check.py

lint: .venv/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench-setup: .venv/.bench

openapi: .venv/.run
	$(BIN)/spanfit openapi > openapi.yaml

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e .
	@touch $@

.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) -e '.[test,$*]'
	@touch $@ .venv/.run
