PYTHON ?= python3
VENV ?= .venv
RESULTS ?= bench.json
BIN := $(VENV)/bin
PYTEST := -m pytest -q --numprocesses logical --dist worksteal
OLDEST := $(VENV)/oldest
OLDEST_PYTHON := $(shell sed -n 's/^requires-python = ">=\(.*\)"/\1/p' pyproject.toml)

.PHONY: demo test quick oldest lint bench docs

demo: $(VENV)/.base
	$(BIN)/python examples/demo.py

test: $(VENV)/.dev
	$(BIN)/python $(PYTEST)

# A few cases of nearly every test.
quick: $(VENV)/.dev
	$(BIN)/python $(PYTEST) --cases 2 -m "not slow"

# A few cases with the lowest versions that pyproject.toml allows. That numba gets its own cache.
oldest: $(OLDEST)/.installed
	NUMBA_CACHE_DIR="$(abspath $(OLDEST))/numba" $(OLDEST)/bin/python $(PYTEST) --cases 3

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# `ONLY="engine idm"` runs some of them, and `DATA=folder` adds public problems.
bench: $(VENV)/.dev
	$(BIN)/python -m benchmarks $(ONLY) --json $(RESULTS)

docs: $(VENV)/.dev
	$(BIN)/python -m zensical build --strict --clean

$(VENV)/.base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.base
	sh .ci/cddlib-headers $(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# The minimums are found one by one and then installed together, so that this fails if they clash.
$(OLDEST)/.installed: $(VENV)/.dev
	$(BIN)/uv venv --quiet --clear --python $(OLDEST_PYTHON) $(OLDEST)
	$(BIN)/uv pip compile --quiet --python $(OLDEST) --resolution lowest-direct --no-deps \
		--extra cdd --extra ml --extra plot pyproject.toml --output-file $(OLDEST)/minimums.txt
	sh .ci/cddlib-headers $(BIN)/uv pip install --quiet --python $(OLDEST) \
		--constraints $(OLDEST)/minimums.txt --editable '.[dev]' pip
	touch $@
