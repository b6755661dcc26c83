PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint requirements.lock --editable

.PHONY: demo test test-unit lint lint-js lock

demo: .venv/product
	$(BIN)/sigweave demo demo

test: .venv/tools
	$(BIN)/pytest --numprocesses 3 --dist loadfile --no-loadscope-reorder # one of them mostly waits for SLURM

test-unit: .venv/tools
	$(BIN)/pytest tests/unit --numprocesses 2

lint: .venv/tools lint-js
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint --config mutations=LICENSE reference="{fasta: LICENSE}" output=.snakemake/lint # any files will do

# The only check that needs Node.js.
lint-js: node_modules/.package-lock.json
	npm run --silent lint

node_modules/.package-lock.json: package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund

.venv/product: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(INSTALL) .
	touch $@

# pyBigWig's build links against libpython, which some Python installations lack. An empty archive
# satisfies the linker, because the interpreter provides the symbols when it loads the extension.
.venv/tools: .venv/product
	mkdir -p .venv/stubs
	printf '!<arch>\n' > .venv/stubs/libpython$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_config_var("LDVERSION"))').a
	LIBRARY_PATH="$(CURDIR)/.venv/stubs$${LIBRARY_PATH:+:$$LIBRARY_PATH}" $(INSTALL) '.[dev,bigwig]'
	touch $@

# Needs uv. The lock holds names and versions, for every supported Python.
lock:
	uv pip compile pyproject.toml --extra dev --extra bigwig --universal --python-version 3.15 --upgrade \
		--no-header --no-annotate --quiet --output-file requirements.lock
