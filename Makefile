PYTHON ?= python3
VENV ?= .venv
SHARED ?= ../shared
BIN := $(VENV)/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check
PYTEST := $(BIN)/python -m pytest -q -n auto --dist worksteal

# The tests start thousands of Python processes, each of which would compile all that it imports.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-hosts lint score bench pins

demo: $(VENV)/.product
	$(BIN)/unspin demo

test: $(VENV)/.tools
	$(PYTEST) -m "not slow and not real_host"

test-slow: $(VENV)/.tools
	$(PYTEST) -m "slow and not real_host"

# Needs HOSTS: the folder in which npm installed the agent hosts, as .ci/run does.
# Much of their time is waiting, so four run at once.
test-hosts: $(VENV)/.tools
	$(PYTEST) -n 4 -m real_host

lint: $(VENV)/.tools
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy examples/python
	$(BIN)/lint-imports

score: $(VENV)/.product
	$(BIN)/python $(SHARED)/score.py --unspin "$(abspath $(BIN))/unspin" -v

bench: $(VENV)/.tools
	$(BIN)/python benchmarks/engine.py
	$(BIN)/python benchmarks/masking.py
	$(BIN)/python benchmarks/hook.py
	$(BIN)/python benchmarks/journal.py
	$(BIN)/python benchmarks/ledger.py
	$(BIN)/python benchmarks/guard.py $(SHARED)/corpus
	$(BIN)/python benchmarks/scan.py $(SHARED)/corpus

# After installing or upgrading a package in the virtual environment.
pins:
	$(BIN)/python -m pip list --format=freeze --exclude unspin --exclude pip --exclude setuptools \
		| sed -E "s/^backports.zstd.*/&; python_version < '3.14'/" > requirements-dev.txt

$(VENV)/.product: pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) install --constraint requirements-dev.txt --editable .
	touch $@

# The pins are complete, so pip need not resolve them.
$(VENV)/.tools: $(VENV)/.product
	$(PIP) install --no-deps --no-compile --requirement requirements-dev.txt
	touch $@
