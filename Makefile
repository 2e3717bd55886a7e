PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist worksteal

DEMO := multirun/demo_$(shell date +%Y-%m-%d_%H-%M-%S)
SWEEP := $(BIN)/evenhand -m hydra.sweep.dir=$(DEMO)
TO_LOG := >>$(DEMO)/demo.log 2>&1 || { grep '^error' $(DEMO)/demo.log; exit 1; }

.PHONY: install demo test test-processes lint

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 15))' || \
		{ echo "Evenhand needs Python 3.15 or later. Name one: make PYTHON=python3.15"; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# Each method beside its plain baseline. At strength 0, the vectors stay as they are.
demo: install
	@mkdir -p $(DEMO)
	@echo "Debiasing word vectors and a sentence encoder. The log is $(DEMO)/demo.log"
	@$(SWEEP) model=hard_debias,sentence_debias model.strength=0,1 $(TO_LOG)
	@echo "Training link predictors and fact verifiers"
	@$(SWEEP) model=gcn,gfame_pp,verifier,cffv regularizer=all,parity $(TO_LOG)
	@$(BIN)/evenhand compare $(DEMO) --output $(DEMO)/comparison --metrics \
		after/direct_bias,after/wordsim353,after/tpr_gap,after/accuracy,test/dp_mixed,test/accuracy

test: install
	$(PYTEST) -m "not processes"

# Signals, launchers, SLURM, DDP and the wheel.
test-processes: install
	$(PYTEST) -m processes

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
