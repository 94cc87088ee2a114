PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
READY := .venv/.ready

# It would replace the notebooks' inline backend, and their figures would vanish.
unexport MPLBACKEND

.PHONY: figures test lab train site

figures: $(READY)
	$(BIN)/trackbed figures

test: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/python -m pytest tests lib book

# With the PATH, `trackbed` is a command in terminals and `!` cells. Naming the shell keeps Jupyter from starting
# a login shell, which would reset the PATH. The largest message, 10 MB by default, bounds an upload in chapter 16.
lab: $(READY)
	PATH="$$PWD/$(BIN):$$PATH" $(BIN)/jupyter lab --notebook-dir . book/00_tour.ipynb \
		--ServerApp.terminado_settings shell_command="$${SHELL:-sh}" \
		--ServerApp.tornado_settings '{"websocket_max_message_size": 250000000}'

train: $(READY)
	cd book && ../$(BIN)/python -m support.train

site: $(READY)
	$(BIN)/python -m sphinx -W --keep-going -q -E -b html book site

# pip compiles what it installs, without which `import keras` is three times slower.
$(READY): pyproject.toml constraints.txt .python-version
	$(PYTHON) -m venv --clear .venv
	$(BIN)/python -m pip install -c constraints.txt -e ".[test,site,dask]"
	touch $@
