PYTHON ?= python3
VENV_PYTHON := .venv/bin/python
INSTALL := $(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check -c constraints.txt

FLOORS ?= .venv/floors
FLOOR_EXTRAS ?= cluster,exact
# Between them, these use every dependency. Those that -k leaves out need the other extras.
FLOOR_TESTS ?= tests/cli/test_commands.py tests/plots/test_drawing.py \
  tests/comparison/test_latex.py tests/study/test_dask_cluster.py tests/study/test_interrupts.py \
  tests/schedulers/test_search.py::test_optimal_claims_no_more_than_it_knows \
  tests/study/test_study.py::test_a_bad_scheduler_fails_only_its_own_runs \
  tests/plots/test_dag.py::test_names_times_and_volumes_are_written \
  "tests/test_released.py::test_a_results_folder_opens_whole[v1/chip]" \
  -k "not wheel and not radio_mix and not schema[experiment]"
ifneq (,$(findstring learn,$(FLOOR_EXTRAS)))
FLOOR_TESTS += tests/test_released.py
endif

.PHONY: demo test test-deep floors lint bench

demo: .venv/demo-ready
	$(VENV_PYTHON) -m soc_sim run experiments/demo.yaml

test: .venv/test-ready
	$(VENV_PYTHON) -m pytest -q -n auto --dist worksteal

test-deep: .venv/test-ready
	$(VENV_PYTHON) -m pytest -q -n auto --dist worksteal -m "deep or hypothesis" --hypothesis-profile deep

floors: .venv/test-ready
	.venv/bin/uv venv --quiet --clear --python $(VENV_PYTHON) $(FLOORS)
	.venv/bin/uv pip install --quiet --python $(FLOORS) --resolution lowest-direct \
	  -e ".[$(FLOOR_EXTRAS)]" "pytest>=8" "hypothesis>=6.100" "jsonschema>=4.20"
	$(FLOORS)/bin/python -m pytest -q $(FLOOR_TESTS)

lint: .venv/test-ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv/test-ready
	status=0; for name in $(filter-out __init__ common releases scenarios,$(basename $(notdir $(wildcard benchmarks/*.py)))) learned_bind; do \
	  $(VENV_PYTHON) -m benchmarks.$$name || status=1; done; exit $$status

$(VENV_PYTHON):
	$(PYTHON) -m venv .venv

.venv/demo-ready: setup.cfg constraints.txt | $(VENV_PYTHON)
	$(INSTALL) -e ".[learn]"
	touch $@

.venv/test-ready: setup.cfg constraints.txt | $(VENV_PYTHON)
	$(INSTALL) -e ".[dev,cluster,exact,learn]"
	touch $@ .venv/demo-ready
