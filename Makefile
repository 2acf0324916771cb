# Needs only Python 3.11+ and make. Everything is installed into .venv.
PYTHON ?= python3
ARGS ?=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
# An editable install leaves this to the first start, or to every start where bytecode is not written.
COMPILE := $(BIN)/python -m compileall -q src/bakeoff/*/

.PHONY: run test test-live lint bench constraints

run: .venv/.run
	@$(BIN)/bakeoff $(ARGS)

test: .venv/.dev
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal $(ARGS)

# Needs LIVE_OLLAMA_HOST and LIVE_OLLAMA_MODEL: see CONTRIBUTING.md.
test-live: .venv/.dev
	$(BIN)/pytest -m live $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

constraints:
	uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate --extra dev pyproject.toml -o constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "bakeoff needs Python 3.11 or later. Name one: make PYTHON=python3.12")'
	@$(PYTHON) -m venv .venv

.venv/.run: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing bakeoff into .venv (once, a minute or two)" >&2
	@$(INSTALL) -e . >&2
	@$(COMPILE)
	@touch $@

.venv/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing bakeoff and its test tools into .venv" >&2
	@$(INSTALL) -e ".[dev]" >&2
	@$(COMPILE)
	@touch $@ .venv/.run
