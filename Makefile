PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt
REPLAYWEBPAGE := 2.5.3

.PHONY: demo test lint bench oracles replaywebpage services

demo: .venv/core
	@$(BIN)/gleanery demo

# The tests start many processes, so the first to import a module has to keep its bytecode.
# A few tests take minutes, so an idle worker takes over those that wait behind them.
# Each test that uses the fixture either_store runs twice: on SQLite and on PostgreSQL.
test: .venv/tools
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses auto --dist worksteal

bench: .venv/tools .venv/peers/ready services
	@export PYTHONDONTWRITEBYTECODE=; status=0; for name in speed scale ingest register erasure archive app cluster commits; do \
		PATH="$$PWD/.venv/services/bin:$$PATH" $(BIN)/python benchmarks/$$name.py || status=1; \
	done; exit $$status

lint: .venv/tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

oracles: .venv/oracles/ready

replaywebpage: .venv/replaywebpage/$(REPLAYWEBPAGE)

services: .venv/services/bin/temporal

.venv/core: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	$(BIN)/python -m compileall -q src
	@touch $@

# Most of these packages' modules are never imported, and compiling them would double the time.
.venv/tools: .venv/core
	$(INSTALL) "pip>=25.1"
	$(INSTALL) --no-compile --editable ".[browser,cld2,cluster,fasttext,parquet,trafilatura]" --group test --group lint
	@touch $@

.venv/oracles/ready: tests/oracles.txt | .venv/core
	$(PYTHON) -m venv .venv/oracles
	.venv/oracles/bin/python -m pip install --quiet --no-compile --no-deps --requirement $<
	@touch $@

# The package holds the built app, so it is only unpacked, and needs none of its dependencies.
.venv/replaywebpage/$(REPLAYWEBPAGE):
	rm -rf $(@D) && mkdir -p $(@D)
	cd $(@D) && npm pack --loglevel error replaywebpage@$(REPLAYWEBPAGE) && tar -xzf *.tgz && rm *.tgz
	@touch $@

.venv/services/bin/temporal: tests/services.txt | .venv/core
	micromamba create --quiet --yes --prefix .venv/services --override-channels --channel conda-forge --file $<
	@touch $@

.venv/peers/ready: benchmarks/peers/requirements.txt | .venv/core
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/python -m pip install --quiet --requirement $<
	@touch $@
