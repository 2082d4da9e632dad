# `make demo` and `make test` set up all that they need, inside this folder.

PYTHON ?= python3
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
TORCH := torch==2.13.0
PIP := .venv/bin/pip install --quiet
export PATH := $(CURDIR)/.venv/bin:$(PATH):$(CURDIR)/.programs/bin:/usr/sbin

.PHONY: demo test setup lint wheel installs floors benchmark

demo: .venv/installed
	.venv/bin/jetquench demo -o demo

test: setup lint
	.venv/bin/pytest

setup: .venv/installed-for-tests .programs

lint: .venv/installed-for-tests
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	@# Neither mypy nor import-linter follows the folders' mapping to `jetquench`, so they get a built tree.
	rm -rf build
	$(PIP) --no-deps --target build/typed .
	MYPYPATH=build/typed .venv/bin/mypy -p jetquench
	PYTHONPATH=build/typed .venv/bin/lint-imports --no-cache

wheel: .venv/installed-for-tests
	scripts/check_install.sh wheel --borrow

installs: .venv/installed-for-tests
	for kind in wheel sdist git; do scripts/check_install.sh $$kind || exit; done

# The tests, with every dependency at the lowest version that pyproject.toml allows.
floors: .floors/torch .programs
	.floors/bin/pip install --quiet uv
	.floors/bin/uv pip compile --quiet --resolution lowest-direct --no-deps --output-file .floors/lowest.txt \
		--python .floors/bin/python --extra angantyr --extra onnx --extra xrootd pyproject.toml
	.floors/bin/pip install --quiet --constraint .floors/lowest.txt --editable '.[test,xrootd]'
	NUMBA_CACHE_DIR="$(CURDIR)/.floors/numba" .floors/bin/pytest

benchmark: setup
	.venv/bin/python benchmarks/run.py $(if $(DATA),--data "$(DATA)")

# PyTorch's own index has the CPU build; PyPI's pulls in several GB of CUDA.
%/torch:
	$(PYTHON) -m venv "$*"
	"$*/bin/pip" install --quiet --retries 0 --timeout 5 --index-url https://download.pytorch.org/whl/cpu --no-deps $(TORCH) 2>/dev/null \
		|| "$*/bin/pip" install --quiet $(TORCH)
	touch "$@"

.venv/installed: .venv/torch pyproject.toml
	$(PIP) --editable .
	touch $@

.venv/installed-for-tests: .venv/torch pyproject.toml
	$(PIP) --editable '.[test]'
	touch $@ .venv/installed

# conda-forge has HTCondor for Linux alone.
.programs:
ifeq ($(CONDA),)
	@echo "No micromamba, mamba or conda: tests that need Delphes or condor_submit will be skipped, and listed."
else
	"$(CONDA)" create --quiet --yes --prefix "$(CURDIR)/$@" --override-channels --channel conda-forge \
		delphes=3.5.1 $(if $(filter Linux,$(shell uname)),htcondor-utils)
endif
