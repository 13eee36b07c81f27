PYTHON ?= python3
# uv lives apart from .venv, so that it can build .venv.
UV := .uv/bin/uv
BIN := .venv/bin
# Three test workers fill two cores, since each often waits for its browser.
WORKERS ?= 3
export PATH := $(CURDIR)/$(BIN):$(PATH)
export LANGGRAPH_CLI_NO_ANALYTICS := 1
export LANGGRAPH_NO_VERSION_CHECK := true

.PHONY: setup demo test test-fast test-model lint studio reference pins clean

setup: $(UV)  ## Build .venv and provide Chromium
	@test -x $(BIN)/python || $(UV) venv --quiet --python $(PYTHON) .venv
	@# Given as a requirement, the package is rebuilt only if its `cache-keys` changed; as an argument, every time.
	@echo '--editable .[dev]' | $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python \
		--constraint constraints.txt --requirement -
	@# uv compiles what it installs, but not an editable package. Files that are up to date are skipped.
	@$(BIN)/python -m compileall -q build/__editable__.*
	@sh scripts/provide.sh chromium

demo: setup  ## Run the main job on a real shop
	@$(BIN)/asusual demo

test: setup  ## Run every test
	@sh scripts/provide.sh postgres
	$(BIN)/pytest -n $(WORKERS) --dist loadfile --no-loadscope-reorder $(ARGS)

test-fast: setup  ## Run the tests that start no browser, server or other process
	$(BIN)/pytest -n 2 --dist loadfile -m 'not slow and not llama' $(ARGS)

test-model: setup  ## Try every prompt against a real llama-server; not part of CI
	sh scripts/test_model.sh $(ARGS)

lint: setup  ## ruff, mypy and the import layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p asusual
	$(BIN)/lint-imports

studio: setup  ## Serve the graphs for LangGraph Studio
	@test -e .env || cp .env.example .env
	$(BIN)/langgraph dev $(ARGS)

reference: setup  ## Write docs/types.md from the docstrings in core/
	$(BIN)/python scripts/role_types.py

pins: $(UV)  ## Pin the newest versions that resolve together
	$(UV) pip compile --quiet --upgrade --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml --output-file constraints.txt

clean:
	rm -rf .venv .uv .llama build *.egg-info

$(UV):
	@sh scripts/provide.sh uv "$(PYTHON)"
