from typing import get_args

import pytest

from lexicortex.cli.init import STARTERS, init
from lexicortex.config import AnyAnalysis
from lexicortex.errors import InputError
from lexicortex.tables import read_table
from tests.workflow.running import run_lexicortex


def read_contents(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.mark.parametrize("name", ["study.yaml", "data/stimuli.tsv", "data/P08_betas.nii"])
def test_nothing_is_overwritten(tmp_path, name):
    (tmp_path / "data").mkdir()
    (tmp_path / name).write_text("mine")
    before = read_contents(tmp_path)
    with pytest.raises(InputError, match=f"already has '{name}'"):
        init(tmp_path)
    assert read_contents(tmp_path) == before


def test_other_files_are_preserved(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "mine.txt").write_text("mine")
    init(tmp_path)
    assert (tmp_path / "data" / "mine.txt").read_text() == "mine"
    assert (tmp_path / "data" / "recordings.tsv").is_file()
    assert {path.name for path in tmp_path.iterdir()} == {"data", "study.yaml"}


def test_file_at_directory_path_is_reported(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="taken: File exists"):
        init(tmp_path / "taken")


def test_every_kind_of_analysis_has_a_starter(tmp_path):
    classes = get_args(AnyAnalysis)
    assert set(STARTERS) == {get_args(c.model_fields["kind"].annotation)[0] for c in classes}
    with pytest.raises(InputError, match="Did you mean 'word-timing'"):
        init(tmp_path, "word_timing")


@pytest.mark.slow
@pytest.mark.parametrize("kind", list(STARTERS)[1:])  # test_install.py runs the first
def test_a_starter_reaches_a_report_with_a_finding(tmp_path, kind):
    init(tmp_path, kind)
    process = run_lexicortex(tmp_path, "run", "study.yaml", "--cores", "2")
    assert process.returncode == 0, process.stderr
    [tests] = tmp_path.glob("results/my-study/*/tests.tsv")
    assert (read_table(tests).q <= 0.05).any()
    page = (tmp_path / "results/my-study/report.html").read_text("utf-8")
    assert "<b>Simulated data." in page
    assert 'class="finding found"' in page
