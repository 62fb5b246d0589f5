# Each target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
# A folder of public data sets, for `engines`, `results` and `bench`; see docs/results.md.
DATA ?= data

.PHONY: serve test lint format engines results bench footprint check-image check-arm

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

engines: .venv/.dev
	for name in bearing simulated line drivetrain motor grid; do \
		$(BIN)/qdvmd-train fit engines/$$name.toml --data-root $(DATA) --out engines/$$name || exit; \
	done

# mealpy pins NumPy 1, but the one optimiser that we take from it runs on 2.
results: .venv/.bench
	$(BIN)/python -m pip install --quiet --no-deps mealpy==3.0.3
	$(BIN)/python -m benchmarks.results $(DATA)

# It needs wrk, GNU time, mosquitto and chromium.
bench: .venv/.bench .venv/tools/rivals
	$(BIN)/python -m benchmarks.speed $(DATA)
	$(BIN)/python -m benchmarks.files $(DATA)
	$(BIN)/python -m benchmarks.envelope $(DATA)
	$(BIN)/python -m benchmarks.monitoring $(DATA)
	$(BIN)/python -m benchmarks.page

footprint: .venv/.dev
	$(BIN)/python -m scripts.footprint

# These need root, and Debian's buildah, debootstrap and qemu-user-static.
check-image check-arm: check-%: .venv/.dev
	$(BIN)/python -m scripts.check_$*

# MLServer's workers fail on a later uvloop.
.venv/tools/rivals: | .venv/pyvenv.cfg
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet --editable . litserve==0.2.19 mlserver==1.7.1 'uvloop<0.22'

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "qdvmd needs Python 3.11 or later: set PYTHON")'
	$(PYTHON) -m venv .venv

.venv/.edge: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	@touch $@

.venv/.dev .venv/.bench: .venv/.%: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable '.[dev,$*]'
	@touch $@
