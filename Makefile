PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint

# `make demo ARGS=--exit` prints the results and exits, instead of leaving the dashboard open.
demo: $(VENV)/.server
	$(BIN)/hubbub demo $(ARGS)

# ARGS go to pytest, which uses every core; ARGS=-n0 runs one test at a time.
test: $(VENV)/.dev
	@sh .ci/system-packages
	$(BIN)/pytest --numprocesses=logical --dist=worksteal $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python .ci/check_imports.py

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Hubbub needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra: server, dev or bench.
$(VENV)/.server $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable ".[$*]"
	@touch $@
