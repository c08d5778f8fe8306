PYTHON ?= python3
VENV ?= .venv
# Set here so that only the command line can give it, and not a variable in the environment.
DATE =
BIN = $(VENV)/bin
JS = client_sdk/js
JS_TOOLS = $(JS)/node_modules/.package-lock.json

# Environments with the oldest and the newest versions that are supported.
VERSIONS = $(abspath $(VENV))/versions
SERVER_TESTS = $(addprefix tests/,aggregator analysis collector formats partner store \
	cli/test_servers.py cli/test_plan_and_query.py dashboards/test_access.py dashboards/test_api.py \
	dashboards/test_turns.py client_sdk/core)
PYTEST = $(if $(DATE),python -m tests.at_date $(DATE),pytest) --numprocesses=logical --dist=worksteal

# $(call install,ENVIRONMENT,CONSTRAINTS,EXTRA) installs Hubbub with the exact versions in a
# constraints file. The two variables hold the build backend to them too: pip reads the second from
# version 25.3, and the first before that.
install = PIP_CONSTRAINT=$(2) PIP_BUILD_CONSTRAINT=$(2) \
	$(1)/bin/pip install --quiet --disable-pip-version-check --editable ".[$(3)]"

.PHONY: demo demo-web test test-versions lint constraints

# `make demo ARGS=--exit` prints the results and exits, instead of leaving the dashboard open.
demo: $(VENV)/.server
	$(BIN)/hubbub demo $(ARGS)

# A web page with the JavaScript SDK, and a collector and dashboard for it.
demo-web: $(VENV)/.server $(JS_TOOLS)
	$(BIN)/python examples/web/run.py

# ARGS go to pytest, which uses every core; ARGS=-n0 runs one test at a time.
# DATE=2027-01-01 or DATE=2027-01-01T12:00 runs the tests at that date, in UTC.
test: $(VENV)/.dev $(JS_TOOLS)
	@sh .ci/system-packages
	$(if $(ARGS),,npm --prefix $(JS) --silent test)
	$(BIN)/$(PYTEST) $(ARGS)

# The SDK on Python 3.9 and 3.14, the stores on SQLite 3.34, and the servers on the lowest declared
# version of each library.
test-versions: $(VENV)/.dev $(VERSIONS)/lowest/.installed
	sh .ci/oldest-and-newest $(VERSIONS)
	HUBBUB_PYTHONS=$(VERSIONS)/py3.9/bin/python:$(VERSIONS)/py3.14/bin/python \
		$(BIN)/$(PYTEST) tests/client_sdk -k test_pythons
	$(BIN)/python .ci/with_sqlite.py $(VERSIONS)/sqlite tests/store tests/partner -k "not redis and not cluster"
	$(VERSIONS)/lowest/bin/$(PYTEST) $(SERVER_TESTS)

$(VERSIONS)/lowest/.installed: pyproject.toml .ci/constraints-lowest.txt
	$(PYTHON) -m venv --clear $(@D)
	$(call install,$(@D),.ci/constraints-lowest.txt,dev)
	@touch $@

lint: $(VENV)/.dev $(JS_TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python .ci/check_imports.py
	npm --prefix $(JS) --silent run lint

$(JS_TOOLS): $(JS)/package-lock.json
	@command -v npm >/dev/null || sh .ci/system-packages
	npm --prefix $(JS) ci --ignore-scripts --no-audit --no-fund

# Brings the constraints files in line with pyproject.toml, and keeps each version that still fits.
# ARGS=--upgrade moves to the newest versions, and ARGS="--upgrade-package NAME" moves one library.
constraints: | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint .ci/constraints.txt uv
	PATH="$(abspath $(BIN)):$$PATH" sh .ci/renew-constraints $(ARGS)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Hubbub needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# One stamp for each extra: server, dev or bench.
$(VENV)/.server $(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml .ci/constraints.txt | $(BIN)/pip
	$(call install,$(VENV),.ci/constraints.txt,$*)
	@touch $@
