PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
UV := $(VENV)/bootstrap/bin/uv
INSTALL := $(UV) pip install --quiet --compile-bytecode --python $(BIN)/python --constraints requirements.lock
# One BLAS thread a worker: the workers already fill the cores.
SERIAL_BLAS := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
PYTEST := $(SERIAL_BLAS) $(BIN)/pytest --nbval --nbval-current-env --numprocesses auto --maxprocesses 4 --dist loadscope
SPHINX := $(BIN)/sphinx-build --conf-dir book --fresh-env --fail-on-warning --quiet
TEX_PACKAGES := latexmk texlive-xetex texlive-latex-extra texlive-fonts-recommended tex-gyre fonts-freefont-otf

NEEDED := $(shell cat .python-version)
recent = $(shell $1 -c "import sys; sys.exit(sys.version_info < tuple(map(int, '$(NEEDED)'.split('.'))))" 2>/dev/null && echo yes)
ifneq ($(wildcard $(VENV)/pyvenv.cfg),)
  $(if $(call recent,$(BIN)/python),,$(error vtecore needs Python $(NEEDED) or later, so delete $(VENV), which was built with another, and run make again))
else
  $(if $(call recent,$(PYTHON)),,$(error vtecore needs Python $(NEEDED) or later, which $(PYTHON) is not, so install it and name it, as in `make setup PYTHON=python$(NEEDED)`))
endif

export PATH := $(abspath $(BIN)):$(PATH)

.DEFAULT_GOAL := help
.PHONY: help setup lab lint test book pdf refresh data reproduce accuracy bench mutate lock

help: ## List these commands
	@awk -F ':.*## ' '/^[a-z]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' Makefile

setup: $(VENV)/.ready ## Build .venv with the pinned dependencies

$(UV):
	$(PYTHON) -m venv --without-pip $(VENV)
	$(PYTHON) -m venv $(VENV)/bootstrap
	$(VENV)/bootstrap/bin/pip install --quiet uv

$(VENV)/.ready: pyproject.toml requirements.lock | $(UV)
	$(INSTALL) --editable '.[dev]'
	touch $@

$(VENV)/.bench: $(VENV)/.ready
	$(INSTALL) --editable '.[bench]'
	touch $@

# uv finds Python 3.14 on the machine, or else downloads it.
$(VENV)/.peers: tests/benchmarks/outside.txt | $(VENV)/.bench
	$(UV) venv --quiet --allow-existing --python 3.14 $(VENV)/peers
	$(UV) pip install --quiet --compile-bytecode --python $(VENV)/peers --requirements $<
	touch $@

lab: setup ## Open the chapters in JupyterLab
	$(BIN)/jupyter lab notebooks

lint: setup ## Run ruff on all code and strict mypy on the package
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test: setup ## Run the tests, the doctests and every notebook against its stored outputs
	$(PYTEST)

data: setup ## Download the data sets that no package carries
	$(BIN)/python -m vtecore.data.downloads

book: setup ## Validate every notebook and build the book
	$(PYTEST) notebooks
	$(SPHINX) --doctree-dir _build/doctrees . _build/html
	@echo "The book is at $(abspath _build/html/index.html)"

pdf: setup ## Build the book as a PDF; needs TeX
	@command -v xelatex >/dev/null && command -v latexmk >/dev/null || { \
		echo "make pdf needs xelatex and latexmk. Install TeX Live or MacTeX; on Debian or Ubuntu:"; \
		echo "  sudo apt-get install $(TEX_PACKAGES)"; exit 1; }
	$(SPHINX) --builder latex . _build/latex
	latexmk -cd -xelatex -quiet -halt-on-error _build/latex/vtecore.tex
	cp _build/latex/vtecore.pdf _build/
	@echo "The PDF is at $(abspath _build/vtecore.pdf)"

refresh: setup ## Run one chapter and store its outputs: make refresh CHAPTER=03
	$(SERIAL_BLAS) $(BIN)/python book/_ext/refresh.py $(wildcard notebooks/$(CHAPTER)-*.ipynb)

lock: | $(UV) ## Pin the dependencies of pyproject.toml at their latest releases
	$(UV) pip compile pyproject.toml --quiet --upgrade --universal --all-extras --python-version $(NEEDED) \
		--no-header --no-annotate --output-file requirements.lock

reproduce: setup ## Rerun the studies, resumably; narrow with STUDIES=iv_tests or ONLY=default
	cd notebooks && $(SERIAL_BLAS) ../$(BIN)/python -m studies $(STUDIES) --only '$(ONLY)'

accuracy: $(VENV)/.peers ## Measure the defaults' error and coverage, and rewrite the book's tables
	$(SERIAL_BLAS) $(BIN)/python -m tests.benchmarks.variance_accuracy
	$(SERIAL_BLAS) $(BIN)/python -m tests.benchmarks.ame_accuracy

bench: $(VENV)/.peers ## Time every feature beside its peers, and rewrite the book's tables
	$(SERIAL_BLAS) $(BIN)/python -m tests.benchmarks.peers
	$(SERIAL_BLAS) $(BIN)/python -m tests.benchmarks.interfaces
	$(SERIAL_BLAS) $(BIN)/python -m tests.benchmarks.sliders

mutate: $(VENV)/.bench ## Mutation-test the core; narrow with MUTANTS='vtecore.rkhs*'
	$(SERIAL_BLAS) $(BIN)/mutmut run '$(or $(MUTANTS),*)'
