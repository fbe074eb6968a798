# The first Python that is new enough. A version manager without the one in .python-version offers
# none inside this folder, so the search goes on outside it.
NEW_ENOUGH = import sys; assert sys.version_info >= (3, 14); print(sys.executable)
PYTHON ?= $(shell for folder in . /; do for name in python3 python3.15 python3.14; do \
	(cd $$folder && $$name -c '$(NEW_ENOUGH)') 2>/dev/null && exit; done; done)
VENV ?= .venv
BIN = $(VENV)/bin
DEMO = build/demo

.PHONY: demo test lint bench pins

demo: $(VENV)/.train
	@mkdir -p $(DEMO)
	$(BIN)/calmport train examples/bike.csv --target bikers -o $(DEMO)/model.json --report $(DEMO)/report.html
	$(BIN)/calmport score $(DEMO)/model.json examples/bike.csv --keep day,hr,bikers -o $(DEMO)/scores.csv
	@head -n 4 $(DEMO)/scores.csv
	$(BIN)/calmport explain $(DEMO)/model.json examples/bike.csv --row 4004
	$(BIN)/calmport export $(DEMO)/model.json --to python -o $(DEMO)/scorer.py
	$(BIN)/python -I -S $(DEMO)/scorer.py < examples/bike_row.jsonl
	$(BIN)/calmport verify $(DEMO)/model.json $(DEMO)/scorer.py
	@echo "Open $(DEMO)/report.html to see the model."

# Each worker has a core, so a library's own threads would only spin.
test: $(VENV)/.test
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest -q -n 2 --dist loadfile

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make bench DATA=folder [PARTS="accuracy truths"] [TABLES="ames bike"]; docs/benchmarks.md has the method.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(or $(DATA),$(error set DATA to a folder of CSV files)) $(PARTS) \
		--tables $(TABLES)

# One set of versions for every supported Python. A constraint installs nothing, so needs no marker.
pins:
	uv pip compile pyproject.toml --quiet --universal --python-version 3.14 --extra test --extra lint \
		--no-annotate --no-header | sed 's/ ;.*//' > .ci/constraints.txt

$(BIN)/python:
	"$(or $(PYTHON),$(error calmport needs Python 3.14 or later; name yours with PYTHON=))" -m venv $(VENV)

# One marker file per extra of pyproject.toml.
$(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check -e '.[$*]'
	@touch $@
