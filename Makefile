PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
DEMO = build/demo

.PHONY: demo test lint bench

demo: $(VENV)/.train
	@mkdir -p $(DEMO)
	$(BIN)/calmport train examples/bike.csv --target bikers --drop day --adaptive -o $(DEMO)/model.json --report $(DEMO)/report.html
	$(BIN)/calmport score $(DEMO)/model.json examples/bike.csv --keep day,hr,bikers -o $(DEMO)/scores.csv
	@head -n 4 $(DEMO)/scores.csv
	$(BIN)/calmport explain $(DEMO)/model.json examples/bike.csv --row 4004
	$(BIN)/calmport export $(DEMO)/model.json --to python -o $(DEMO)/scorer.py
	$(PYTHON) -I -S $(DEMO)/scorer.py < examples/bike_row.jsonl
	$(BIN)/calmport verify $(DEMO)/model.json $(DEMO)/scorer.py
	@echo "Open $(DEMO)/report.html to see the model."

test: $(VENV)/.test
	$(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench DATA=folder [PARTS="training runtime"]; docs/benchmarks.md has the method.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(or $(DATA),$(error set DATA to a folder of CSV files)) $(PARTS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# One marker file per extra of pyproject.toml.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[$*]'
	@touch $@
