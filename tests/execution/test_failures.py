import errno
import os
import shutil
from types import SimpleNamespace

import pytest
import yaml

from lexicortex.config import read_config
from lexicortex.errors import InputError
from lexicortex.execution.failures import DISK_FULL, FailureSummary, describe_exception
from lexicortex.execution.progress import logger
from tests.docs.pages import get_code_blocks
from tests.workflow.running import CHECKOUT


@pytest.fixture
def summary(tmp_path):
    (tmp_path / "earlier.log").write_text("Error: from an earlier run.\n")
    summary = FailureSummary(tmp_path)
    summary.enable()
    yield summary
    summary.disable()


def test_summary_states_each_cause_of_this_run_once(summary, tmp_path):
    for name in "a", "b":
        (tmp_path / f"{name}.log").write_text("1 of 9 folds\nError: first line\nsecond line\n")
    (tmp_path / "c.log").write_text("Done in 1.00 s\n")
    expected = f"2 job(s) failed (log: {tmp_path / 'a.log'}).\nError: first line\nsecond line"
    assert summary.format_message() == expected


def test_summary_reports_a_killed_job(summary, tmp_path):
    assert summary.format_message() == ""
    (tmp_path / "a.log").write_text("1 of 9 folds\n")
    assert "killed at a memory or time limit" in summary.format_message()
    assert summary.format_message().endswith("1 of 9 folds")


def test_summary_reports_a_full_disk_without_logs(summary, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert summary.format_message().endswith(DISK_FULL)


def test_full_disk_is_found_in_the_exception_chain():
    error = RuntimeError("cannot close the file")
    assert describe_exception(error) is None
    error.__context__ = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert describe_exception(error) == DISK_FULL


def test_unexpected_exception_has_its_traceback_in_the_log_only(
    summary, tmp_path, monkeypatch, capsys
):
    for attribute in "handlers", "propagate", "level":
        monkeypatch.setattr(logger, attribute, getattr(logger, attribute))
    monkeypatch.setattr("logging.raiseExceptions", True)
    from lexicortex.execution import script  # the import disables the garbage collector

    job = SimpleNamespace(log=[str(tmp_path / "a.log")], rule="unpack", wildcards=[])
    monkeypatch.setitem(globals(), "snakemake", job)
    monkeypatch.setattr(script, "_run_and_record", lambda *_: 1 / 0)
    with pytest.raises(SystemExit):
        script.run_job(lambda: None)
    logger.handlers[-1].close()
    assert "Traceback" in (tmp_path / "a.log").read_text()
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert "Error: unexpected ZeroDivisionError" in summary.format_message().splitlines()[-1]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_study_file_must_be_utf8(tmp_path, encoding):
    (tmp_path / "study.yaml").write_text("name: café\n", encoding)
    with pytest.raises(InputError, match=r"not UTF-8 text. Save it as UTF-8"):
        read_config(tmp_path / "study.yaml")


def test_documented_default_resources_keep_those_of_the_profile():
    profile = (CHECKOUT / "workflow/profiles/slurm/config.yaml").read_text("utf-8")
    [example] = [
        code for code in get_code_blocks("docs/cluster.md", "yaml") if "default-resources" in code
    ]
    original, extended = (yaml.safe_load(text) for text in (profile, f"{profile}\n{example}"))
    assert original["default-resources"].items() < extended["default-resources"].items()
