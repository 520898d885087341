PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark

run: .venv/installed
	$(BIN)/streamlit run app.py

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: requirements.txt constraints.txt pyproject.toml
	@echo "On Linux, PyTorch brings about 5 GB of CUDA libraries. docs/running.md says how to do without."
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -r requirements.txt
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -c constraints.txt -e '.[dev]'
	touch $@
