ENV ?= .conda
BIN := $(abspath $(ENV))/bin
CONDA := $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
READY := $(ENV)/.ready

.PHONY: env examples test test-slow lint wheel benchmarks

env: $(READY)

examples: $(READY)
	$(BIN)/bayescheck examples --out out/examples

test: $(READY)
	$(BIN)/pytest -n auto -m "not slow"

test-slow: $(READY)
	$(BIN)/pytest -n auto -m slow

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel: $(READY)
	$(BIN)/python -m build

benchmarks: $(READY)
	$(BIN)/python benchmarks/speed.py
	$(BIN)/python benchmarks/large.py

$(READY): environment.yml pyproject.toml
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first: https://mamba.readthedocs.io))
	$(CONDA) env $(if $(wildcard $(ENV)/conda-meta),update,create --yes) --quiet --prefix $(abspath $(ENV)) --file environment.yml
	touch $@
