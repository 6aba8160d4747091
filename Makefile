PYTHON ?= python3
BIN := .venv/bin

.PHONY: setup demo test test-fast test-frameworks lint bench docs site

setup: .venv/.ready

# A CPU-only torch that is already in .venv satisfies the pin, and is kept.
.venv/.ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[train,bench,ray,openai,serve,docs,dev]"
	touch $@

demo: setup
	$(BIN)/renegade demo

test: setup
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal

test-fast: setup
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist worksteal -m "not slow"

test-frameworks: setup
	bash .ci/test-frameworks

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: setup
	$(BIN)/renegade bench

# After a deliberate change of a rule or an encoding: the generated tables, and the playthroughs.
docs: setup
	$(BIN)/python -m tools.doc_tables docs
	$(BIN)/python -m tests.playthroughs
	$(BIN)/python -m tests.agents.test_strong_agents
	$(BIN)/python -m tests.agents.test_fingerprints

# The manual as a web site, which opens at site/index.html. A broken link or any other warning fails the build.
site: setup
	rm -rf site build/site
	$(BIN)/python -m sphinx --quiet --fail-on-warning --conf-dir docs/site --doctree-dir build/site/doctrees . build/site/html
	mv build/site/html site
