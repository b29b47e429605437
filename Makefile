PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: demo test install reference

demo: $(INSTALLED)
	$(BIN)/ecg2arff demo

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy ecg2arff cli benchmarks scripts
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2

install: $(INSTALLED)

reference: $(INSTALLED)
	$(BIN)/python scripts/command_reference.py > docs/commands.md

$(INSTALLED): setup.cfg pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --editable ".[weka,serve,cluster,dev]"
	touch $@
