PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock

.PHONY: install demo npm test lint format typecheck check others bench lock up down

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv $(VENV)
	$(INSTALL) --editable .
	touch $@

$(VENV)/.dev: $(VENV)/.installed
	$(INSTALL) --editable '.[dev]'
	touch $@

demo: install
	$(BIN)/python demo/demo.py

# The tests start hundreds of processes, and mostly wait out gaps: so more run at once than there may be cores.
test: $(VENV)/.dev
	$(BIN)/python -m compileall -q crawler tests/support
	$(BIN)/pytest --numprocesses 7 --dist worksteal --quiet

# The rendering tests crawl an app that is built on Vue, and the replay test opens a WACZ in ReplayWeb.page.
npm:
	npm install --silent --no-audit --no-fund --no-save --ignore-scripts --prefix build vue@3.5.49
	cd build && tar xzf "$$(npm pack --silent replaywebpage@2.6.1)" package/ui.js package/sw.js

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

format: $(VENV)/.dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .

typecheck: $(VENV)/.dev
	$(BIN)/mypy

check: test lint typecheck

# An HTTPS crawl on the newest Python, and one with each direct dependency at its lowest allowed version.
UV := $(BIN)/uv --quiet --system-certs
NEWEST ?= 3.15
others: $(VENV)/.dev
	PYENV_VERSION=$(NEWEST) $(UV) venv --clear --python $(NEWEST) build/newest
	$(UV) pip install --python build/newest --constraint requirements.lock --editable .
	PYTHONPATH=. $(BIN)/python .ci/https.py $(CURDIR)/build/newest/bin/crawl
	$(UV) venv --clear --python $(BIN)/python build/lowest
	$(UV) pip install --python build/lowest --resolution lowest-direct --requirements pyproject.toml --editable .
	PYTHONPATH=. $(BIN)/python .ci/https.py $(CURDIR)/build/lowest/bin/crawl

# PAGES is a folder of real pages: see docs/performance.md. BENCH=yield needs none.
BENCH ?= peers
bench: install
	$(INSTALL) --editable '.[bench]'
	$(BIN)/python -m bench $(BENCH) $(if $(PAGES),--pages $(PAGES)) $(OPTIONS)

lock: $(VENV)/.dev
	$(UV) pip compile --universal --python-version 3.14 --all-extras --no-annotate \
		--custom-compile-command 'make lock' pyproject.toml --output-file requirements.lock

up:
	docker compose up --build --detach

down:
	docker compose down
