import subprocess
import sys
from contextlib import chdir
from importlib.metadata import version

import pytest
import yaml

from lexicortex.config import build_context
from lexicortex.errors import InputError
from lexicortex.validation.study import check_study
from tests.workflow.running import CHECKOUT, run_lexicortex, run_snakemake
from tests.workflow.studies import write_study


def test_check_lists_every_problem_at_once(tmp_path):
    study, *_ = write_study(tmp_path)
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    output = run_lexicortex(tmp_path, "check", "study.yaml").stdout
    assert "20 folds" in output
    assert "store 2" in output
    assert "job(s) is guessed" in output
    assert not (tmp_path / "results").exists()

    directory = tmp_path / "my data {x}"
    (directory / "p0.tsv").unlink()
    for name in "p1.tsv", "features.tsv":
        (directory / name).write_text((directory / name).read_text().replace("s7\t", "S7\t"))
    process = run_lexicortex(tmp_path, "check", "study.yaml")
    model, first, second = process.stderr.splitlines()
    assert process.returncode == 1
    assert "features.tsv" in model
    assert "'s7'" in model
    assert "no such file: 'my data {x}/p0.tsv'" in first
    assert "stimuli.tsv: 'S7', and has no response to 's7'" in second


def test_check_rejects_shared_files_and_split_passages(tmp_path):
    study, *_ = write_study(tmp_path)
    directory = tmp_path / "my data {x}"
    (directory / "recordings.tsv").write_text("participant\tfile\nA\tp0.tsv\nB\tp0.tsv\n")
    rows = [f"s{i}\tword{i}\t{i // 4}\t{i % 4}\n" for i in range(20)]
    (directory / "stimuli.tsv").write_text("stimulus\ttext\tpassage\tposition\n" + "".join(rows))
    study["models"]["net"] = {"kind": "transformer", "model": "./absent", "context": "passage"}

    def run_check():
        (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
        return run_lexicortex(tmp_path, "check", "study.yaml").stderr

    output = run_check()
    assert "also the file of 'A'" in output
    assert "Set 'group: passage'" in output
    study["analyses"]["enc"]["group"] = "passage"
    assert "group: passage" not in run_check()


def test_check_reports_missing_sheet_and_single_layer_similarity(tmp_path):
    study, *_ = write_study(tmp_path)
    study["analyses"]["sim"] = {"kind": "similarity"}
    with chdir(tmp_path), pytest.raises(InputError, match=r"(?s)lost.tsv.*sim: .*only 'true'"):
        check_study(build_context(study | {"recordings": "lost.tsv"}))


def test_a_module_cannot_have_a_prefix(tmp_path):
    (tmp_path / "Snakefile").write_text(
        f"module lexicortex:\n    snakefile: {str(CHECKOUT / 'workflow' / 'Snakefile')!r}\n"
        f"    config: {write_study(tmp_path)[0]!r}\n    prefix: 'x'\n\nuse rule * from lexicortex\n"
    )
    command = [sys.executable, "-m", "snakemake", "--dry-run", "all"]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "with a prefix" in process.stdout + process.stderr


def test_run_forwards_targets_and_options_to_snakemake(tmp_path):
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(write_study(tmp_path)[0]))
    process = run_lexicortex(tmp_path, "run", "study.yaml", "results/s/features/true.npz", "-n")
    assert "rule embed" in process.stdout
    assert "rule store" not in process.stdout


def test_an_override_alone_still_runs_the_demo(tmp_path):
    assert "results/demo/" in run_snakemake(tmp_path, None, "-n", "--config", "device=cpu")


def test_version_is_the_installed_one(tmp_path):
    process = run_lexicortex(tmp_path, "--version")
    assert (process.returncode, process.stdout) == (0, f"lexicortex {version('lexicortex')}\n")


def test_jobs_run_from_an_environment_whose_path_needs_quoting(tmp_path):
    directory = tmp_path / "Ann's study (new)"
    directory.mkdir()
    (directory / "my env").symlink_to(sys.prefix)
    python = directory / "my env" / "bin" / "python"
    (directory / "study.yaml").write_text(yaml.safe_dump(write_study(directory)[0]))
    target = "results/s/features/true.npz"
    code = "from lexicortex.cli.main import main; main()"
    command = [python, "-c", code, "run", "study.yaml", target]
    process = subprocess.run(command, cwd=directory, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert (directory / target).is_file()
