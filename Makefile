PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test lint stubs benchmark

demo: .venv/.product
	@$(BIN)/wirevet demo

test: .venv/.tools
	$(BIN)/python -m pytest --numprocesses auto --quiet

lint: .venv/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint proto
	$(BIN)/python scripts/generate_stubs.py --check
	$(BIN)/wirevet contract lint --fail-on warning

stubs: .venv/.tools
	$(BIN)/python scripts/generate_stubs.py
	cd clients/typescript && npm ci --ignore-scripts && npm run generate

benchmark: .venv/.tools
	$(BIN)/python benchmarks/check_speed.py
	$(BIN)/python benchmarks/watch_latency.py
	$(BIN)/python benchmarks/open_streams.py
	$(BIN)/python benchmarks/ticks.py
	$(BIN)/python benchmarks/envelope.py

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("wirevet needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.tools: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.product
