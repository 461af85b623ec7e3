PYTHON ?= python3
VENV_PYTHON := .venv/bin/python
INSTALL := $(VENV_PYTHON) -m pip install --quiet --disable-pip-version-check -c constraints.txt

.PHONY: demo test lint bench

demo: .venv/demo-ready
	$(VENV_PYTHON) -m soc_sim run experiments/demo.yaml

test: .venv/test-ready
	$(VENV_PYTHON) -m pytest -q -n auto

lint: .venv/test-ready
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

bench: .venv/test-ready
	status=0; for name in $(filter-out __init__ common,$(basename $(notdir $(wildcard benchmarks/*.py)))); do \
	  $(VENV_PYTHON) -m benchmarks.$$name || status=1; done; exit $$status

$(VENV_PYTHON):
	$(PYTHON) -m venv .venv

.venv/demo-ready: setup.cfg constraints.txt | $(VENV_PYTHON)
	$(INSTALL) -e ".[learn]"
	touch $@

.venv/test-ready: setup.cfg constraints.txt | $(VENV_PYTHON)
	$(INSTALL) -e ".[dev,cluster,exact,learn]"
	touch $@ .venv/demo-ready
