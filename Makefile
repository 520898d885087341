PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark

run: .venv/installed
	$(BIN)/streamlit run app.py

# Two files at once. Background jobs have the lowest priority, and would starve beside tests of a much higher one.
test: .venv/installed-dev
	OMP_WAIT_POLICY=PASSIVE nice -n 18 $(BIN)/pytest -n 2 --dist loadfile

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
