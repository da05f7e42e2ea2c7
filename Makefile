PYTHON ?= python3
BIN := .venv/bin

.PHONY: bench run test test-browsers test-install conformance lint site wheel setup chromium

run: setup
	$(BIN)/pocket-agent serve

test: chromium
	$(BIN)/pytest

# Firefox and WebKit. .ci/install says what they need.
test-browsers: setup
	$(BIN)/pytest -m browsers

test-install: chromium
	$(BIN)/pytest -m install

# Other people's projects, natively and in the sandbox. pip fetches them into .downloads/.
conformance: chromium
	$(BIN)/pytest -m conformance

bench: chromium
	$(BIN)/python -m benchmarks $(ONLY)

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	npx --no-install biome ci .
	$(BIN)/mypy
	$(BIN)/lint-imports

site: setup
	$(BIN)/pocket-agent build dist/site

wheel: setup
	$(BIN)/python -m build --wheel

setup: .venv/installed node_modules/.package-lock.json

chromium: setup
	@.ci/install chromium

.venv/installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Python 3.11 or later is needed. Name one: make PYTHON=python3.12"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

node_modules/.package-lock.json: package-lock.json
	@node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)' || \
		{ echo "Node 20 or later is needed, with npm."; exit 1; }
	npm ci --no-audit --no-fund
