# Each target sets up what it needs in .venv. Pass VENV=... to use another environment.
VENV ?= .venv
PYTHON ?= python3
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.dialrl-installed
TOOLS := $(VENV)/.dialrl-tools-installed
PIP_INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check -c constraints.txt
EXPERIMENTS := $(basename $(notdir $(wildcard conf/experiment/[a-z]*.yaml)))
RESULTS ?= outputs/reproduce

.PHONY: install train test test-slow lint check-install agreement pairs bench reproduce $(EXPERIMENTS)

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv $(VENV)
	@echo 'Installing into $(VENV), which takes a minute or two the first time.'
	$(PIP_INSTALL) -e .
	touch $@

$(TOOLS): $(INSTALLED)
	$(PIP_INSTALL) -e '.[test]'
	touch $@

# make train ARGS='algo=enacer noise=0.15'
train: $(INSTALLED)
	$(BIN)/dialrl train $(ARGS)

test: $(TOOLS)
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile -m 'not slow' $(ARGS)

# The docs' commands, the agreement with the originals, and whatever else compiles for long.
test-slow: $(TOOLS)
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile -m slow $(ARGS)

lint: $(TOOLS)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Installs the last commit as users do, outside the checkout, then trains and scores a policy.
check-install:
	bash scripts/check_install.sh $(PYTHON)

# The simulators' scores beside the originals'. Needs $DIALRL_REFERENCE and the real data.
agreement: $(INSTALLED)
	$(BIN)/python -m scripts.agreement
	$(BIN)/python -m scripts.agreement_tcbot
	$(BIN)/python -m scripts.agreement_multiwoz

# Trains every agent on every simulator, and holds each to a floor.
pairs: $(INSTALLED)
	$(BIN)/python -m scripts.check_pairs $(ARGS)

bench: $(TOOLS)
	$(BIN)/python -m scripts.bench $(ARGS)

# Every figure and claim of both papers. Run again, it goes on where it stopped.
reproduce: $(TOOLS)
	$(BIN)/python -m scripts.reproduce --out '$(RESULTS)' $(ARGS)

$(EXPERIMENTS): $(INSTALLED)
	if test -f '$(RESULTS)/$@/sweep.json'; then $(BIN)/dialrl train 'resume=$(RESULTS)/$@'; \
	else $(BIN)/dialrl train +experiment=$@ 'out=$(RESULTS)/$@' $(ARGS); fi
