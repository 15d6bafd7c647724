PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder

.PHONY: install demo docs lint test test-unit test-all peers tools

install: .venv/installed

# uv finds or fetches the Python of .python-version: Airflow has no build for 3.15 yet.
.venv/installed: pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv .venv-uv
	.venv-uv/bin/pip install --quiet uv
	.venv-uv/bin/uv venv --quiet --clear .venv
	.venv-uv/bin/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
		--constraints constraints.txt --editable ".[dev]"
	touch $@

demo: install
	$(BIN)/tdne demo dags

docs: install
	$(BIN)/python docs/generate_reference.py

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# Neo4j is downloaded during the checks that need no server.
test: install
	$(BIN)/python -c 'from tdne_ops.sandbox.installation import install_neo4j; install_neo4j()' & \
	$(MAKE) --jobs 2 lint tools && $(PYTEST)

# No server and no subprocess.
test-unit: install
	$(PYTEST) tests/unit tdne_ops

test-all: lint tools
	$(PYTEST) -m "" --no-skips

# An S3 server and Compose, from conda-forge. Without micromamba, their tests are skipped.
tools:
	if [ ! -d .tools ] && command -v micromamba >/dev/null; then \
		micromamba create --quiet --yes --prefix $(CURDIR)/.tools --override-channels \
			--channel conda-forge minio-server docker-compose; \
	fi

# The libraries that the benchmarks compare with.
peers: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python "lightgbm>=4.7"
	$(BIN)/uv venv --quiet --allow-existing --python 3.12 .venv-peers
	$(BIN)/uv pip install --quiet --python .venv-peers --requirements benchmarks/peers.txt
