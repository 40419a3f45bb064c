# Every target sets up .venv first, and can be repeated.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: run test test-cluster lint paper clean

run: $(READY)  ## Solve N-Queens on two ranks
	$(BIN)/mfsim run configs/queens.toml -n 2

test: $(READY)  ## Run the tests; the second line starts those of tests/ranks under mpiexec
	$(BIN)/pytest -n 2 --dist worksteal -m "not alone" --ignore tests/ranks --ignore tests/cluster
	$(BIN)/pytest -m alone --ignore tests/cluster

test-cluster: $(READY)  ## Run the tests of Slurm, other MPIs, full disks and several hosts; most need root
	$(BIN)/pytest tests/cluster

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

paper: $(READY)  ## Reproduce the papers into results/paper/
	$(BIN)/python -m benchmarks.paper

clean:
	rm -rf .venv

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@
