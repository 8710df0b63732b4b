#!/bin/sh
# Builds or updates .venv. `make` runs this in the repository's root, with uv's path as argument.
set -eu
uv=$1
version=$(cat .python-version)
python=.venv/bin/python

exit_with_error() {
    echo "Error: $1" >&2
    exit 1
}

evaluate_python() {
    "$python" -c "import sysconfig; print($1)"
}

if [ "$(evaluate_python 'sysconfig.get_python_version()' 2>/dev/null)" != "$version" ]; then
    [ ! -e .venv ] || [ -f .venv/pyvenv.cfg ] ||
        exit_with_error ".venv is not a virtual environment. Move or delete it, then run make again."
    "$uv" python find --quiet --system "$version" >/dev/null 2>&1 ||
        echo "Python $version is not installed, so uv will download it."
    "$uv" venv --quiet --clear --python "$version" .venv ||
        exit_with_error "uv could not get Python $version. Install it, then run make again."
fi

# Snakemake's dependency `immutables` has no wheel, and is the only package that is compiled.
if ! "$python" -c 'import immutables' 2>/dev/null; then
    compiler=${CC:-$(evaluate_python 'sysconfig.get_config_var("CC")')}
    # shellcheck disable=SC2086  # $compiler may include options
    $compiler --version >/dev/null 2>&1 ||
        exit_with_error "a C compiler is needed, but '$compiler' does not run. Install one, or set CC."
    [ -f "$(evaluate_python 'sysconfig.get_path("include")')/Python.h" ] ||
        exit_with_error "Python.h is missing. Install Python's headers (python$version-dev on Debian)."
fi

echo "Installing the dependencies into .venv. On Linux, PyTorch is a download of several GB."
# The lock is a set of constraints, so that a CPU build of torch brings no CUDA packages.
# pip is for what users add later, such as spaCy and its model.
"$uv" pip install --quiet --python "$python" --compile-bytecode \
    --only-binary :all: --no-binary immutables --no-binary connection-pool \
    --constraint envs/requirements.txt --editable '.[dev]' pip
# uv does not compile an editable package, and under PYTHONDONTWRITEBYTECODE every job would.
"$python" -m compileall -q workflow/lexicortex
