PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready

.PHONY: figures test lab train site

figures: $(READY)
	$(BIN)/trackbed figures

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m pytest tests lib book

lab: $(READY)
	$(BIN)/jupyter lab --notebook-dir . book/00_tour.ipynb

train: $(READY)
	cd book && ../$(BIN)/python -m support.train

site: $(READY)
	$(BIN)/python -m sphinx -W --keep-going -q -E -b html book site

# pip compiles what it installs, without which `import keras` is three times slower.
$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install -c constraints.txt -e ".[test,site,dask]"
	touch $@
