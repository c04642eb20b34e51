# Each target sets up whatever is missing. `make demo SEED=3` gives another room.
PYTHON ?= python3
RUN := tools/run

.PHONY: install demo test lint

install:
	@PYTHON=$(PYTHON) tools/install

demo: install
	$(RUN) second-look demo $(if $(SEED),--seed $(SEED))

test: install
	$(RUN) pytest

lint: install
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports
