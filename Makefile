# PYTHON is any Python with pip. It only installs uv, where uv is not on the PATH.
PYTHON ?= python3
PYTHON_VERSION := $(shell cat .python-version)
LOCAL_UV := .uv/bin/uv
UV := $(if $(shell command -v uv),uv,$(LOCAL_UV))
BIN := .venv/bin
READY := .venv/.ready

.PHONY: demo test test-slow calibrate lint bench settings lock

demo: $(READY)
	$(BIN)/snakemake --cores all --rerun-incomplete
	@echo "Open results/demo/report.html"

test: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n auto -m "not slow"

test-slow: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist loadfile -m slow

calibrate: $(READY)
	OMP_NUM_THREADS=1 $(BIN)/python -m tools.calibration $(ONLY)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/mypy
	$(BIN)/lint-imports

# A forced OpenBLAS kernel would slow the peers, which multiply with NumPy.
OF ?= encoding
bench: $(READY)
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m benchmarks.$(OF) $(ONLY)

settings: $(READY)
	$(BIN)/python -m tools.settings_page > docs/settings.md
	$(BIN)/python -m tools.schema > workflow/schemas/config.schema.yaml

lock: | $(filter $(LOCAL_UV),$(UV))
	$(UV) pip compile pyproject.toml --all-extras --universal --python-version $(PYTHON_VERSION) \
		--no-header --no-annotate --quiet --output-file envs/requirements.txt

# pip runs outside the clone, where pyenv does not require the interpreter in .python-version.
$(LOCAL_UV):
	@target="$$PWD/.uv" && python=$$(command -v "$(PYTHON)") && cd / && \
		"$$python" -m pip install --quiet --upgrade --only-binary :all: --target "$$target" uv || \
		{ echo "Error: '$(PYTHON) -m pip' could not install uv. Install uv, or pip." >&2; exit 1; }

$(READY): pyproject.toml envs/requirements.txt .python-version | $(filter $(LOCAL_UV),$(UV))
	@sh envs/install.sh $(UV)
	@touch $@
