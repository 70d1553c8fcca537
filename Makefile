# The first Python that onnxruntime has wheels for, or else the first that is new enough.
PYTHONS := python3 python3.14 python3.13 python3.12 python3.11 python3.15
first = $(shell for name in $(PYTHONS); do \
	$$name -c 'import platform, sys; sys.exit(not ($(1)))' 2>/dev/null && echo $$name && break; done)
NEW_ENOUGH := sys.version_info >= (3, 11)
COMPLETE := $(NEW_ENOUGH) and sys.version_info < (3, 15) and (sys.platform, platform.machine()) != ("darwin", "x86_64")
PYTHON ?= $(or $(call first,$(COMPLETE)),$(call first,$(NEW_ENOUGH)),python3)
BIN := .venv/bin

.PHONY: run test lint bench package wheels lock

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

wheels: $(BIN)/uv
	$(BIN)/uv build --quiet --wheel --out-dir dist .
	$(BIN)/uv build --quiet --wheel --out-dir dist packages/factkeep-client

# Pins what pyproject.toml allows. It keeps the present pins, unless ARGS=--upgrade.
lock: $(BIN)/uv
	$(BIN)/uv pip compile $(LOCK) $(ARGS) --all-extras --group dev -c requirements.txt -o requirements-dev.txt
LOCK := pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "factkeep needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements-dev.txt uv

.venv/installed: pyproject.toml hatch_build.py requirements-dev.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint requirements-dev.txt --editable .
	@touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/uv pip install --quiet --python $(BIN)/python --requirement requirements-dev.txt
	@touch $@
