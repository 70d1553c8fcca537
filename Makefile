PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint bench package lock

# For example: make run ARGS="--port 9000"
run: .venv/installed
	$(BIN)/factkeep serve $(ARGS)

test: .venv/installed-dev
	$(BIN)/factkeep model
	$(BIN)/python -m tests.support.browser
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-dev
	$(BIN)/python -m benchmarks $(ARGS)

package: .venv/installed-dev
	$(BIN)/python -m infra package

# Pins what pyproject.toml allows. It keeps the present pins, unless ARGS=--upgrade.
lock: $(BIN)/uv
	$(BIN)/uv pip compile $(LOCK) $(ARGS) --all-extras --group dev -c requirements.txt -o requirements-dev.txt
LOCK := pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "factkeep needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt uv

.venv/installed: pyproject.toml requirements-dev.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements-dev.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirement requirements-dev.txt
	@touch $@
