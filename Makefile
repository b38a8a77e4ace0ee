PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable
BENCHMARKS := check_speed migrations service_speed otlp_speed client_post watch_latency proxy open_streams fairness replicas drift queries ticks envelope faults alarms soak
# Tests often wait for a service, so there is one more worker than there are cores.
PYTEST := pytest --quiet --durations 10 --dist worksteal \
	--numprocesses $$(($$(nproc 2>/dev/null || getconf _NPROCESSORS_ONLN) + 1))

.PHONY: demo test coverage lint stubs reference benchmark fuzz

demo: .venv/.product
	@$(BIN)/wirevet demo

test: .venv/.tools
	$(BIN)/python -m $(PYTEST) $(TESTS)

coverage: .venv/.tools
	$(BIN)/python -m coverage erase
	$(BIN)/python -m coverage run -m $(PYTEST) $(TESTS)
	$(BIN)/python -m coverage combine --quiet
	$(BIN)/python -m coverage report $(REPORT)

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

reference: .venv/.tools
	$(BIN)/python scripts/generate_reference.py

benchmark: .venv/.tools
	@missed=0; for each in $(BENCHMARKS); do \
		echo "== $$each"; $(BIN)/python benchmarks/$$each.py || missed=1; \
	done; exit $$missed

fuzz: .venv/.tools
	$(BIN)/python -m pip install --quiet --constraint constraints.txt atheris
	for each in framer events otlp parser table expression migration; do $(BIN)/python fuzz/run.py $$each || exit; done

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.version_info < (3, 11) and sys.exit("wirevet needs Python 3.11 or newer: make PYTHON=...")'
	$(PYTHON) -m venv .venv

.venv/.product: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	@touch $@

.venv/.tools: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) '.[dev]'
	@touch $@ .venv/.product
