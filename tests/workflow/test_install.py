"""A clean install: a new environment outside the checkout, with only what is declared."""

import os
import shutil
import subprocess
import sys

import pytest

from lexicortex.tables import read_table
from tests.workflow.running import CHECKOUT
from tests.workflow.studies import write_study

pytestmark = pytest.mark.slow
# Without bytecode, every job would compile its libraries again.
UNSET = ("PYTHONPATH", "VIRTUAL_ENV", "PYTHONDONTWRITEBYTECODE")
ENV = {key: value for key, value in os.environ.items() if key not in UNSET}


def run_command(directory, *command):
    process = subprocess.run(command, cwd=directory, env=ENV, capture_output=True, text=True)
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout + process.stderr


def install_package(directory, source):
    """Install `source` as the README says, and return the path of the `lexicortex` command."""
    uv = shutil.which("uv") or CHECKOUT / ".uv" / "bin" / "uv"
    environment = directory / "my env"
    run_command(directory, uv, "venv", "--python", sys.executable, environment)
    constraints = (CHECKOUT / "envs" / "requirements.txt").as_uri()  # uv splits a path at spaces
    run_command(directory, uv, "pip", "install", "--python", environment, "-c", constraints, source)
    return environment / "bin" / "lexicortex"


@pytest.mark.skipif(not (CHECKOUT / ".git").exists(), reason="this is no git checkout")
def test_an_install_from_a_git_url_reaches_the_report(tmp_path):
    lexicortex = install_package(tmp_path, f"git+{CHECKOUT.as_uri()}")
    run_command(tmp_path, lexicortex, "init", ".", "--kind", "similarity")
    assert str(CHECKOUT) not in run_command(
        tmp_path, lexicortex, "run", "study.yaml", "--cores", "2"
    )
    assert "correlated with" in (tmp_path / "results/my-study/report.html").read_text("utf-8")


def test_wheel_install_recovers_simulated_effects(tmp_path):
    run_command(tmp_path, sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT)
    lexicortex = install_package(tmp_path, *tmp_path.glob("*.whl"))
    directory = tmp_path / "my new study"
    run_command(tmp_path, lexicortex, "init", directory.name)
    assert "simulate:" not in (directory / "study.yaml").read_text()
    assert str(CHECKOUT) not in run_command(
        directory, lexicortex, "run", "study.yaml", "--cores", "2"
    )
    results = directory / "results" / "my-study"
    assert "<b>Simulated data." in (results / "report.html").read_text("utf-8")
    tests = read_table(results / "encoding" / "tests.tsv").query("model == 'meaning' and q <= 0.05")
    assert set(tests.region) == set(read_table(directory / "data" / "truth.tsv").region)
    assert set(tests.versus[tests.effect > 0]) == {"chance", "random", "length"}
    assert "results/demo/report.html" in run_command(directory, lexicortex, "demo", "--dry-run")


def test_the_workflow_runs_as_a_module(tmp_path):
    (tmp_path / "Snakefile").write_text(
        f"module lexicortex:\n    snakefile: {str(CHECKOUT / 'workflow' / 'Snakefile')!r}\n"
        f"    config: {write_study(tmp_path, participants=['A'])[0]!r}\n\n"
        "use rule * from lexicortex as brain_*\n"
    )
    assert "rule brain_check:" in run_command(
        tmp_path, sys.executable, "-m", "snakemake", "--cores", "2"
    )
    assert "chance:true" in (tmp_path / "results/s/report.html").read_text("utf-8")
