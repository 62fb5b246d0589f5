# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
# A folder of public data sets, for `engines` and `bench`; see docs/training.md.
DATA ?= data

.PHONY: serve test lint format bench engines

serve: .venv/.edge
	$(BIN)/qdvmd serve $(ARGS)

test: .venv/.dev
	$(BIN)/pytest $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=service:training $(BIN)/lint-imports

format: .venv/.dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

bench: .venv/.bench
	$(BIN)/python -m benchmarks.speed $(DATA)

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "qdvmd needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/.edge: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[dev,$*]'
	@touch $@
