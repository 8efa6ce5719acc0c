PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: docs releases setup demo test test-cuda lint schemas

setup: $(READY)

$(READY): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

demo: setup
	$(BIN)/turnloom demo

test: setup
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

test-cuda: setup
	$(BIN)/pytest -m cuda tests/filter
	$(BIN)/python -m benchmarks.filter_speed "$${TURNLOOM_TEST_DATA:-../shared/data}" --device cuda --pictures 5000

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

releases: setup
	$(BIN)/python releases/record_demo.py

schemas: setup
	$(BIN)/python -m turnloom.files.schemas schemas

docs: setup
	$(BIN)/python docs/make_reference.py
	$(BIN)/python docs/make_task_page.py
