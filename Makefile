# Each target makes what it needs in .venv, from Python 3.11 or later and nothing else.
PYTHON ?= python3
BIN := .venv/bin
# The tests hold PyTorch at one release; users of the `impairment` extra may take any.
TORCH := torch==2.13.0

.PHONY: demo test lint soak install-check arm-check mutation benchmark clean

demo: .venv/plain
	$(BIN)/ethanose demo

test: .venv/full
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto --maxprocesses 4 --dist loadfile

lint: .venv/full
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

soak: .venv/full
	$(BIN)/pytest -m soak --timeout 3600

install-check: .venv/full
	$(BIN)/python tests/install_check.py

mutation: .venv/full
	$(BIN)/python tests/mutation_check.py

arm-check: .venv/full
	$(BIN)/python tests/arm_check.py

benchmark: .venv/full
	$(BIN)/pip install --quiet -e '.[benchmark]'
	set -e; for script in benchmarks/*.py; do echo "== $$script"; $(BIN)/python $$script; done

clean:
	rm -rf .venv build dist *.egg-info

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/plain: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/full: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet $(TORCH) -e '.[dev,impairment,dask]'
	touch $@ .venv/plain
