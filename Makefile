PYTHON ?= python3
BIN := .venv/bin

# A strict editable install links each file, so it is repeated whenever the list of files changes.
STAMP := $(shell { cat pyproject.toml; find api core tui cli fixtures negative_cases -type f ! -name '*.pyc' | sort; } \
	| cksum | cut -d' ' -f1)
INSTALL := $(BIN)/pip install --quiet --config-settings editable_mode=strict --editable
COMPILE := $(BIN)/python -m compileall -q $(addprefix build/__editable__*/circuit_review/,core tui cli)

.PHONY: demo install dev test lint

demo: install
	$(BIN)/circuit-review --demo

install: .venv/install-$(STAMP)

dev: .venv/dev-$(STAMP)

test: lint
	$(BIN)/pytest -q -n auto

lint: dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy core tui cli
	$(BIN)/mypy -m circuit_review
	$(BIN)/lint-imports --no-cache

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/install-$(STAMP): | $(BIN)/pip
	$(INSTALL) . && $(COMPILE)
	@rm -f .venv/install-* .venv/dev-*; touch $@

.venv/dev-$(STAMP): | $(BIN)/pip
	$(INSTALL) '.[test]' && $(COMPILE)
	@rm -f .venv/install-* .venv/dev-*; touch $@ .venv/install-$(STAMP)
