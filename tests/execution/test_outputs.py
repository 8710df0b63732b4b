import shutil

import pytest

from lexicortex.execution.checksums import compute_checksums
from lexicortex.execution.layout import Layout
from lexicortex.execution.outputs import (
    archive_result,
    create_staging_directory,
    is_intact,
    publish_directory,
    record_output,
    remove_result,
)
from lexicortex.execution.provenance import Record, is_original, read_record, write_record
from lexicortex.io.files import write_text

LAYOUT = Layout("study")
TABLE, FIGURES, MAPS = (LAYOUT.root / "fit" / name for name in ("tests.tsv", "figures", "maps"))


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_file_output(path):
    write_text(path, "generated")
    record_output(path, compute_checksums(path), Record("signature"), LAYOUT)


def write_directory_output(path):
    staging = create_staging_directory(path, LAYOUT)
    for name in "a.png", "b.png":
        write_text(staging / name, "generated")
    publish_directory(staging, path, Record("signature"), LAYOUT)


def read_files(directory):
    return {name: (directory / name).read_text() for name in compute_checksums(directory)}


@pytest.mark.parametrize("is_symlink", [False, True])
def test_rerun_keeps_saved_and_edited_files(tmp_path, is_symlink):
    if is_symlink:
        (tmp_path / "elsewhere").mkdir()
        FIGURES.parent.mkdir(parents=True)
        FIGURES.symlink_to(tmp_path / "elsewhere")
    write_directory_output(FIGURES)
    write_text(FIGURES / "a.png", "edited")
    write_text(FIGURES / "poster.png", "saved")
    remove_result(FIGURES, LAYOUT)
    assert read_files(FIGURES) == {"a.edited.png": "edited", "poster.png": "saved"}
    assert FIGURES.is_symlink() == is_symlink


def test_publish_directory_moves_unrecorded_files_of_the_same_name():
    write_text(FIGURES / "a.png", "unrecorded")
    write_directory_output(FIGURES)
    assert read_files(LAYOUT.outdated) == {"fit/figures/a.png": "unrecorded"}


@pytest.mark.parametrize("record", [None, Record()], ids=["no record", "failed job"])
def test_remove_result_keeps_a_file_that_no_job_wrote(record):
    write_text(TABLE, "saved")
    if record:
        write_record(TABLE, record)
    remove_result(TABLE, LAYOUT)
    assert read_files(LAYOUT.outdated) == {"fit/tests.tsv": "saved"}


@pytest.mark.parametrize("path", [TABLE, LAYOUT.work / "store.h5"])
def test_overwritten_file_is_not_intact(path):
    write_file_output(path)
    assert is_intact(path, read_record(path))
    write_text(path, "restored")
    assert not is_intact(path, read_record(path))


@pytest.mark.parametrize(("directory", "is_editable"), [(FIGURES, True), (MAPS, False)])
def test_only_figures_may_be_edited(directory, is_editable):
    write_directory_output(directory)
    write_text(directory / "a.png", "edited")
    assert is_intact(directory, read_record(directory)) == is_editable
    (directory / "b.png").unlink()
    assert not is_intact(directory, read_record(directory))


def test_archive_result_leaves_user_files():
    write_directory_output(FIGURES)
    write_text(FIGURES / "poster.png", "saved")
    archive_result(FIGURES, LAYOUT)
    assert list(read_files(FIGURES)) == ["poster.png"]
    assert list(read_files(LAYOUT.outdated)) == ["fit/figures/a.png", "fit/figures/b.png"]


def test_user_copy_is_not_original():
    write_file_output(TABLE)
    backup = shutil.copytree(TABLE.parent, LAYOUT.root / "backup")
    assert is_original(TABLE, LAYOUT)
    assert not is_original(backup / TABLE.name, LAYOUT)
