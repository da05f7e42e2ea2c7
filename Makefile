PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check
PYTEST := $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal
NPM := npm --no-audit --no-fund
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# With this set, as in many containers, every process that a test starts would compile the package again.
unexport PYTHONDONTWRITEBYTECODE
# Compiling is half of pip's time, and most modules are never imported.
export PIP_COMPILE := no

.PHONY: animation bench run test test-all test-slow test-extras test-browsers test-install conformance lint site wheel setup setup-dev setup-extras chromium \
	other-browsers native-python record-native node

run: setup
	$(BIN)/pocket-agent serve

# The engine, the sandbox, the command, and the main job in a real browser.
test: chromium
	$(PYTEST) -m 'not (slow or browsers or install or conformance)'

# The suites share one run, so that they share its browsers and what they remember.
test-all: test-extras other-browsers native-python
	$(PYTEST) -m ''

test-slow: chromium
	$(PYTEST) -m 'slow and not (browsers or install or conformance)'

# eval, the cluster and MCP.
test-extras: chromium setup-extras
	$(PYTEST) tests/integrations

# Firefox and WebKit.
test-browsers: chromium other-browsers
	$(PYTEST) -m browsers

test-install: chromium
	$(PYTEST) tests/test_install.py -m install

# Other people's projects in the sandbox, against their native results. pip fetches them into .downloads/.
conformance: chromium native-python
	$(PYTEST) -m conformance -rP

record-native: setup-dev native-python
	$(BIN)/python -m tests.conformance.recorded

bench: chromium setup-extras native-python
	$(BIN)/python -m benchmarks $(ONLY)

animation: chromium
	$(PIP) pillow
	$(BIN)/python docs/record_run.py

lint: setup-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	npx --no-install biome ci .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: setup
	$(BIN)/pocket-agent build dist/site

wheel: setup-dev
	$(BIN)/python -m build --wheel

# What running needs, and then what developing needs as well.
setup: .venv/installed node_modules/installed

setup-dev: .venv/installed-dev node_modules/installed-dev

setup-extras: .venv/installed-extras node_modules/installed-dev

chromium: setup-dev
	@.ci/install chromium headless-shell

other-browsers:
	@.ci/install firefox geckodriver webkit xvfb

native-python:
	@.ci/install less python3.14

# Each of these installs all that the one before it does, so a new checkout needs only one of them.
.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(PIP) --editable .
	touch $@

.venv/installed-dev: pyproject.toml | .venv/pyvenv.cfg
	$(PIP) --editable '.[dev]'
	touch .venv/installed $@

.venv/installed-extras: pyproject.toml | .venv/pyvenv.cfg
	$(PIP) --editable '.[dev,eval,cluster,mcp]'
	touch .venv/installed .venv/installed-dev $@

.venv/pyvenv.cfg:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv

node_modules/installed: package-lock.json | node
	$(NPM) ci --omit=dev
	touch $@

node_modules/installed-dev: package-lock.json | node
	$(NPM) ci --include=dev
	touch node_modules/installed $@

node:
	@node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' || \
		{ echo "Node 20 or later is needed, with npm."; exit 1; }
