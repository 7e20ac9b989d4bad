PYTHON ?= python3
BIN := .venv/bin
RUNTIME := .venv/.runtime
INSTALLED := .venv/.installed
PIP_FLAGS ?= --quiet --disable-pip-version-check
# Tests run side by side, where a thread that spins as it waits would take another's core.
PYTEST_THREADS := OMP_NUM_THREADS=1 OMP_WAIT_POLICY=PASSIVE
MARKS ?= not slow

.PHONY: install demo docs test test-benchmarks lint minestudio minerl test-minestudio
install: $(INSTALLED)

# The product alone, which is all that the demo needs.
$(RUNTIME): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install $(PIP_FLAGS) torch==2.13.0
	$(BIN)/pip install $(PIP_FLAGS) --editable .
	$(BIN)/python -m compileall -q agent_runtime latent_store plugins benchmarks
	touch $@

$(INSTALLED): $(RUNTIME)
	$(BIN)/pip install $(PIP_FLAGS) --editable '.[dev]'
	touch $@

demo: $(RUNTIME)
	$(BIN)/agent-runtime demo

docs: $(INSTALLED)
	$(BIN)/python docs/generate.py
	$(BIN)/python docs/plots.py

test: $(INSTALLED)
	$(PYTEST_THREADS) $(BIN)/pytest --numprocesses auto --maxprocesses 4 --quiet -m 'not slow'

test-benchmarks: $(INSTALLED)
	$(PYTEST_THREADS) $(BIN)/pytest --numprocesses auto --maxprocesses 4 --quiet -m slow

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Neither library resolves beside the packages above, so each has an environment of its own.
minestudio: .venv-minestudio/.installed
minerl: .venv-minerl/.installed

.venv-minestudio/.installed: pyproject.toml requirements/minestudio.txt requirements/minestudio-no-deps.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install $(PIP_FLAGS) -r requirements/minestudio.txt --editable .
	$(@D)/bin/pip install $(PIP_FLAGS) --no-deps -r requirements/minestudio-no-deps.txt
	touch $@

# This compiles the game, which takes Java 8 and several minutes.
.venv-minerl/.installed: requirements/minerl.txt
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install $(PIP_FLAGS) -r requirements/minerl.txt
	touch $@

test-minestudio: minestudio
	.venv-minestudio/bin/pip install $(PIP_FLAGS) hypothesis pytest pytest-xdist
	$(PYTEST_THREADS) .venv-minestudio/bin/pytest --quiet -m '$(MARKS)' tests/with_minestudio
