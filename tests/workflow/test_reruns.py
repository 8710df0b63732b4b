"""Exactly the jobs that a change affects run again, and no file of the user's is lost."""

import copy
import hashlib
import os
import shutil
from contextlib import chdir, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from lexicortex.cli.check import list_pending_jobs
from lexicortex.execution.provenance import get_record_path
from tests.workflow.repeating import list_differing_files, run_with_kills
from tests.workflow.running import CHECKOUT, count_jobs_by_rule, run_snakemake
from tests.workflow.studies import write_study

pytestmark = pytest.mark.slow
DATA_DIRECTORY = "my data {x}"
SUMMARY_JOBS = {"tables": 1, "figures": 1, "report": 1}
PENALTY_JOBS = {"operators": 2, "crossval": 2, "permute": 2} | SUMMARY_JOBS
PARTICIPANT_JOBS = {"store": 1, "select": 1, "crossval": 1, "permute": 2, "maps": 1} | SUMMARY_JOBS
MODEL_JOBS = {"embed": 1, "operators": 1, "crossval": 2, "permute": 1} | SUMMARY_JOBS


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A finished study of two participants and two models, run on a copy of the library."""
    directory = tmp_path_factory.mktemp("reruns")
    shutil.copytree(CHECKOUT / "workflow" / "lexicortex", directory / "library" / "lexicortex")
    env = os.environ | {"PYTHONPATH": str(directory / "library")}
    study, *_ = write_study(directory)
    study["models"]["control"] = {"kind": "random", "dimensions": 5}
    run_snakemake(directory, study, env=env)
    return SimpleNamespace(directory=directory, study=study, env=env)


@pytest.fixture
def study(finished):
    return copy.deepcopy(finished.study)


@pytest.fixture
def count_pending_jobs(finished, study):
    return lambda: count_jobs_by_rule(finished.directory, study, finished.env)


@pytest.fixture
def copied(finished, tmp_path):
    """A copy of the finished study with new file times, and without `.snakemake`."""
    for name in "results", DATA_DIRECTORY:
        shutil.copytree(finished.directory / name, tmp_path / name, copy_function=shutil.copy)
    return tmp_path


@contextmanager
def append_temporarily(path, suffix, time_shift=0):
    """Append `suffix` to a file and shift its time by `time_shift` seconds, then restore both."""
    content, time = path.read_bytes(), path.stat().st_mtime_ns
    path.write_bytes(content + suffix)
    os.utime(path, ns=(time, time + time_shift * 10**9))
    try:
        yield
    finally:
        path.write_bytes(content)
        os.utime(path, ns=(time, time))


def test_nothing_runs_if_only_a_file_time_changed(finished, count_pending_jobs):
    with append_temporarily(finished.directory / DATA_DIRECTORY / "p1.tsv", b"", 1000):
        assert count_pending_jobs() == {}


def test_model_added(study, count_pending_jobs):
    study["models"]["new"] = {"kind": "random"}
    assert count_pending_jobs() == MODEL_JOBS


def test_penalty_changed(study, count_pending_jobs):
    study["analyses"]["enc"]["penalties"] = [1, 10]
    assert count_pending_jobs() == PENALTY_JOBS


def test_setting_values_exchanged(study, count_pending_jobs):
    study["analyses"]["enc"]["penalties"] = [10, 1, 100, 1e3, 1e4, 1e5]
    assert count_pending_jobs() == PENALTY_JOBS


def test_comparison_changed(study, count_pending_jobs):
    study["analyses"]["enc"]["compare"] = {"f": {"models": "true", "versus": "control"}}
    assert count_pending_jobs() == SUMMARY_JOBS


def test_figure_added(study, count_pending_jobs):
    study["analyses"]["enc"]["figures"] = {"f": {"models": "true", "compare": "pairs"}}
    assert count_pending_jobs() == {"figures": 1, "report": 1}


def test_participant_file_replaced_by_older_one(finished, count_pending_jobs):
    with append_temporarily(finished.directory / DATA_DIRECTORY / "p1.tsv", b"\n", -1000):
        assert count_pending_jobs() == PARTICIPANT_JOBS


def test_participant_added(finished, count_pending_jobs):
    with append_temporarily(finished.directory / DATA_DIRECTORY / "recordings.tsv", b"0\tp0.tsv\n"):
        assert count_pending_jobs() == PARTICIPANT_JOBS


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("stats/group_tests.py", SUMMARY_JOBS),
        ("metrics/rank.py", PENALTY_JOBS),
        ("features/controls.py", MODEL_JOBS),
        ("analyses/encoding/plotting/captions.py", {"figures": 1, "report": 1}),
        ("cli/main.py", {}),
    ],
)
def test_library_module_edited(finished, count_pending_jobs, module, expected):
    with append_temporarily(finished.directory / "library" / "lexicortex" / module, b"# edited\n"):
        assert count_pending_jobs() == expected


def test_copied_results_are_kept_exactly_if_they_match(copied, study):
    assert count_jobs_by_rule(copied, study) == {}
    study["analyses"]["enc"]["penalties"] = [1, 10]
    assert count_jobs_by_rule(copied, study) == PENALTY_JOBS


def test_results_without_intermediate_files_are_kept(copied, study):
    shutil.rmtree(copied / "results/s/_work")
    assert count_jobs_by_rule(copied, study) == {}


def test_renamed_results_are_kept_exactly_if_they_match(copied, study):
    (copied / "results/s").rename(copied / "results/t")
    study["name"] = "t"
    assert count_jobs_by_rule(copied, study) == {"report": 1}
    study["analyses"]["enc"]["penalties"] = [1, 10]
    assert count_jobs_by_rule(copied, study) == PENALTY_JOBS


def test_result_without_record_is_made_again(copied, study):
    get_record_path(copied / "results/s/enc/scores.tsv").unlink()
    assert count_jobs_by_rule(copied, study) == SUMMARY_JOBS


def test_deleted_figure_is_made_again(copied, study):
    (copied / "results/s/enc/figures/models.pdf").unlink()
    assert count_jobs_by_rule(copied, study) == {"figures": 1, "report": 1}


def test_rerun_keeps_user_files_and_detects_a_restored_backup(finished, copied, study):
    results, figures = copied / "results/s", copied / "results/s/enc/figures"
    (figures / "mine.pdf").write_text("saved by the user")
    (figures / "models.pdf").write_text("edited by the user")
    del study["models"]["control"]
    run_snakemake(copied, study)
    assert (figures / "mine.pdf").read_text() == "saved by the user"
    assert (figures / "models.edited.pdf").read_text() == "edited by the user"
    assert (figures / "models.pdf").read_bytes().startswith(b"%PDF")
    assert not (figures / "differences.pdf").exists()
    assert not (results / "features/control.npz").exists()
    assert (results / "_outdated/features/control.npz").exists()

    shutil.copytree(finished.directory / "results/s", results, dirs_exist_ok=True)
    assert count_jobs_by_rule(copied, study) == {"crossval": 2} | SUMMARY_JOBS


def test_failed_check_stops_long_jobs_and_changes_no_result(copied, study):
    broken = copy.deepcopy(study)
    broken["models"]["lost"] = {"kind": "table", "file": "nowhere.csv"}
    broken["analyses"]["enc"]["penalties"] = [5]
    output = run_snakemake(copied, broken, ok=False)
    assert "no such file: 'nowhere.csv'" in output
    assert "rule operators:" not in output
    assert count_jobs_by_rule(copied, study) == {}


def test_killed_run_resumes_to_same_tables(finished, study, tmp_path):
    shutil.copytree(finished.directory / DATA_DIRECTORY, tmp_path / DATA_DIRECTORY)
    run_with_kills(tmp_path, study, kills=2)
    # The copied inputs have the same checksums, so the reports are the same too.
    assert list_differing_files(finished.directory, tmp_path) == []


def test_check_counts_pending_jobs_and_report_has_every_checksum(finished, study):
    directory = finished.directory
    assert count_jobs_by_rule(directory, study, finished.env) == {}
    with chdir(directory), mock.patch.dict(os.environ, finished.env):
        assert list_pending_jobs(Path("study.yaml"), 2) == []
        with append_temporarily(directory / DATA_DIRECTORY / "p1.tsv", b"\n"):
            jobs = list_pending_jobs(Path("study.yaml"), 2)
    assert [job.rule for job in jobs].count("permute") == 2
    assert all(job.sized for job in jobs)
    page = (directory / "results/s/report.html").read_text("utf-8")
    for file in (directory / DATA_DIRECTORY).iterdir():
        assert hashlib.sha256(file.read_bytes()).hexdigest() in page


def test_snakemake_report_has_figures_and_tables(finished, study):
    output = run_snakemake(
        finished.directory, study, "--report", "snakemake.html", env=finished.env
    )
    for name in "report.html", "models.png", "tests.tsv", "scores.tsv":
        assert f"Adding {name}" in output
    page = (finished.directory / "snakemake.html").read_text("utf-8")
    assert "How well each model predicts" in page
