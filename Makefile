PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# The quick tests write and sync thousands of small files, so they use memory where it has 4 GB of room.
SCRATCH ?= $(or $(shell df -Pk /dev/shm 2>/dev/null | awk 'NR == 2 && $$4 > 4000000 {print "/dev/shm"}'),/tmp)

.PHONY: demo test test-slow lint

demo: $(VENV)/has-product
	$(BIN)/rsv demo

test: $(VENV)/has-tools
	scratch=$$(mktemp -d "$(SCRATCH)/rsv-tests.XXXXXX") && trap 'rm -rf "$$scratch"' EXIT && \
	$(BIN)/python -m pytest -n 2 --dist loadfile -m "not slow" --basetemp "$$scratch"

test-slow: $(VENV)/has-tools
	$(BIN)/python -m pytest -n 2 --dist loadfile -m slow

lint: $(VENV)/has-tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/has-product: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e .
	touch $@

$(VENV)/has-tools: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -e ".[test,lint]"
	touch $@
