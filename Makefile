PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-bounds lint site reference installs

demo: .venv/runtime.stamp
	$(BIN)/callfront plan examples/outage.csv --calls 2 --verifications 1

test: .venv/dev.stamp
	$(BIN)/pytest -q -rs -n auto --dist loadfile

# Kernels raise IndexError on an array index that is out of range. Raw pointers and SIMD loads are not checked.
test-bounds: .venv/dev.stamp
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest -q -rs -n auto --dist loadfile -W error::pytest.PytestUnraisableExceptionWarning

lint: .venv/dev.stamp
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: .venv/dev.stamp
	$(BIN)/mkdocs build --quiet --strict

reference: .venv/runtime.stamp
	$(BIN)/python .ci/reference.py

installs:
	$(PYTHON) .ci/installs.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/runtime.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/dev.stamp: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.[dev]'
	touch $@
