# Every target first installs what it needs into .venv. `book` alone needs no PyTorch.
# On Linux with no NVIDIA driver, it takes PyTorch's small build for CPUs, if CPU_INDEX has it.
# TORCH=cpu insists on that build, and TORCH=cuda takes the ordinary one:
#   make lab TORCH=cuda
# CHAPTERS narrows `verify` and `chapters`:
#   make verify CHAPTERS="01_simclr 06_dcl"
PYTHON ?= python3
CHAPTERS ?= $(basename $(notdir $(sort $(wildcard chapters/*.ipynb))))
SOURCES ?= assignments
SUBMISSIONS ?= submissions
BRANCH ?= main
CIFAR10 ?= cifar10
TORCH :=
NO_SANDBOX :=
RUN := laptop
STEPS :=
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --disable-pip-version-check
CPU_INDEX := https://download.pytorch.org/whl/cpu
SITE := .venv/.site
READY := .venv/.ready
COMPILED := .venv/.compiled
RIVALS := .venv/.rivals

.PHONY: book test lab verify chapters lint lint-js assignments grade figures own-copy
.PHONY: bench bench-cifar10 bench-labels long-run
.PHONY: test-browser test-install test-learning test-coursework test-fresh test-gpu-preset test-stored test-bench

book: $(SITE)
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going --quiet
	@echo "The book is at $(CURDIR)/_build/html/index.html"

test: $(READY)
	$(BIN)/python -m pytest -q

lab: $(READY)
	$(BIN)/jupyter lab --notebook-dir=. --LabApp.default_url=/lab/tree/chapters

verify: $(COMPILED)
	$(BIN)/python -m pytest -q --preset laptop $(CHAPTERS:%=chapters/%.ipynb)

chapters: $(COMPILED)
	$(BIN)/python scripts/authoring/measure.py $(CHAPTERS)
	$(BIN)/python scripts/authoring/store_outputs.py $(CHAPTERS)
	$(BIN)/python scripts/authoring/search_index.py
	$(BIN)/python scripts/authoring/detector_model.py
	$(BIN)/python scripts/authoring/cover.py

assignments: $(READY)
	$(BIN)/python scripts/coursework/release.py --sources "$(SOURCES)"

# This runs the students' code in a sandbox, which needs bubblewrap. NO_SANDBOX=1 does without.
# AFRESH=1 runs unchanged notebooks again.
# GRADEBOOK is a file from Canvas or Moodle, and COLUMN the assignment's number in Canvas's.
grade: $(READY)
	$(BIN)/python scripts/coursework/grade.py "$(ASSIGNMENT)" "$(SUBMISSIONS)" --sources "$(SOURCES)" \
		$(if $(AFRESH),--afresh) $(if $(filter 1,$(NO_SANDBOX)),--no-sandbox) \
		$(if $(GRADEBOOK),--gradebook "$(GRADEBOOK)") $(if $(COLUMN),--column "$(COLUMN)")

figures: $(READY)
	$(BIN)/python scripts/authoring/export_figures.py

own-copy: $(READY)
	$(if $(filter undefined,$(origin URL)),$(error Give your repository's address: make own-copy URL=...))
	@$(BIN)/python scripts/authoring/set_repository.py "$(URL)" --branch "$(BRANCH)"

# Keep the cores free while these two run.
bench: $(RIVALS)
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/augmentation.py
	$(BIN)/python benchmarks/methods.py
	$(BIN)/python benchmarks/probe.py
	$(BIN)/python benchmarks/scaling.py
	$(BIN)/python benchmarks/retrieval.py
	$(BIN)/python benchmarks/transfer.py
	$(BIN)/python benchmarks/figures.py

bench-cifar10: $(RIVALS)
	$(BIN)/python benchmarks/photographs.py --data "$(CIFAR10)"

bench-labels: $(READY)
	$(BIN)/python benchmarks/labels.py

# After a stop or a kill, the same command carries on. RUN=gpu and RUN=race are for a GPU.
# STEPS sets another length.
long-run: $(READY)
	$(BIN)/python benchmarks/long_run.py --data "$(CIFAR10)" --run "$(RUN)" $(if $(STEPS),--steps "$(STEPS)")

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lint-js:
	npm ci && npx eslint .

test-browser test-fresh test-coursework: test-%: $(READY) book
	$(BIN)/python -m pytest -q tests -m $*

test-install test-learning test-gpu-preset test-stored: test-%: $(READY)
	$(BIN)/python -m pytest -q tests -m $(subst -,_,$*)

test-bench: $(RIVALS)
	$(BIN)/python -m pytest -q tests -m bench

$(RIVALS): $(READY) benchmarks/requirements.txt
	$(INSTALL) -r benchmarks/requirements.txt
	touch $@

# UMAP compiles itself on first use, and keeps the result. Better now than inside a timed chapter.
$(COMPILED): $(READY)
	@echo "Compiling UMAP, once. This takes about two minutes."
	$(BIN)/python -c "import torch, contrastlab as cl; cl.plots.project(torch.randn(50, 8))"
	touch $@

$(SITE): requirements-site.txt
	@$(PYTHON) scripts/authoring/check_platform.py --site
	$(PYTHON) -m venv .venv
	$(INSTALL) -r requirements-site.txt
	touch $@

$(READY): requirements.txt requirements-site.txt pyproject.toml
	$(if $(filter-out cpu cuda,$(TORCH)),$(error TORCH can only be cpu or cuda, or be left out))
	@$(PYTHON) scripts/authoring/check_platform.py
	$(PYTHON) -m venv .venv
	@$(BIN)/python scripts/authoring/install_torch.py --index "$(CPU_INDEX)" --build "$(TORCH)" $(shell grep '^torch' requirements.txt)
	$(INSTALL) -r requirements.txt
	touch $(SITE) $@
