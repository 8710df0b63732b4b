"""Detection of identical data in two files."""

import shutil

import numpy as np
import pytest

from lexicortex.errors import InputError
from lexicortex.recordings import duplicates
from lexicortex.recordings.duplicates import DuplicateDetector
from lexicortex.recordings.metadata import read_recording_metadata
from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.runs import read_runs
from tests.recordings.file_writers import make_betas, write_betas, write_nifti, write_tsv


def add_participants(*rows_by_participant):
    """Register the participants with one detector, and return their number of files."""
    detector, file_count = DuplicateDetector(), 0
    for index, rows in enumerate(rows_by_participant):
        data_files = read_recording_metadata([Recording(**row) for row in rows]).data_files
        detector.add_files(f"P{index}", data_files)
        file_count += len(data_files)
    return file_count


@pytest.mark.parametrize("max_loaded_bytes", [0, 2**22])
@pytest.mark.parametrize("file_format", ["nifti-trials", "afni", "cifti", "npy", "tables"])
def test_copied_participant_is_refused(tmp_path, monkeypatch, file_format, max_loaded_bytes):
    monkeypatch.setattr(duplicates, "MAX_LOADED_BYTES", max_loaded_bytes)
    first, second, third = (
        write_betas(file_format, tmp_path / name, make_betas(seed=seed))
        for name, seed in [("a", 0), ("b", 1), ("c", 0)]
    )
    assert add_participants(first, second) == 2 * len(first)
    shutil.copytree(tmp_path / "a", tmp_path / "c", dirs_exist_ok=True)
    with pytest.raises(InputError, match=r"holds the same data as .* of participant 'P0'"):
        add_participants(first, second, third)


def test_decompressed_copy_is_refused(tmp_path):
    betas = make_betas()
    trials = write_tsv(tmp_path / "trials.tsv", stimulus=betas.ids)
    rows = [
        {"file": write_nifti(tmp_path / name, betas.volumes), "trials": trials}
        for name in ("a.nii", "a.nii.gz")
    ]
    with pytest.raises(InputError, match="holds the same data"):
        add_participants(rows)
    betas.volumes[..., -1] += 1
    write_nifti(rows[1]["file"], betas.volumes)
    assert add_participants(rows) == 2


def test_blank_trials_are_not_duplicates(tmp_path):
    rows = [
        {"file": write_nifti(tmp_path / f"{name}.nii", np.zeros((3, 3, 3))), "stimulus": name}
        for name in "ab"
    ]
    assert add_participants(rows) == 2


@pytest.mark.parametrize("key", ["cohort", "space", "echo", "desc", "run", "hemi"])
def test_versions_of_one_acquisition_are_refused(tmp_path, key):
    files = [f"sub-01_task-a_{key}-{value}_bold.nii" for value in (1, 2)]
    path = write_tsv(
        tmp_path / "runs.tsv", participant="aa", session="11", file=files, events="ee", tr="22"
    )
    if key in ("run", "hemi"):
        assert len(read_runs(path)["a"]) == 2
    else:
        with pytest.raises(InputError, match=r"row 3: .* versions of one acquisition"):
            read_runs(path)
