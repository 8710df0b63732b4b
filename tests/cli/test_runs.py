import json

import pytest

from lexicortex.cli.runs import runs
from lexicortex.errors import InputError
from lexicortex.sheets.runs import read_runs

MNI = "MNI152NLin2009cAsym"
BOLD = "desc-preproc_bold.nii.gz"


@pytest.fixture
def fmriprep(tmp_path):
    bids = tmp_path / "my data"
    directory = bids / "derivatives" / "fmriprep"
    files = [bids / "task-read_events.tsv", bids / "task-rest_events.tsv"]
    files += [bids / "sub-01/ses-a/func/sub-01_ses-a_task-read_run-01_events.tsv"]
    for run_index in 1, 2:
        stem = f"sub-01/ses-a/func/sub-01_ses-a_task-read_run-{run_index}"
        files += [directory / f"{stem}_desc-confounds_timeseries.tsv"]
        for space in "T1w", f"{MNI}_res-2":
            names = "preproc_bold.nii.gz", "preproc_bold.json", "brain_mask.nii.gz"
            files += [directory / f"{stem}_space-{space}_desc-{name}" for name in names]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"RepetitionTime": 2, "StartTime": 0.98}))
    return directory


def test_each_run_gets_its_own_events_mask_confounds_and_timing(fmriprep, tmp_path):
    runs(fmriprep, sheet := tmp_path / "sheets" / "runs.tsv", space=MNI)
    first, second = read_runs(sheet)["sub-01"]
    assert (first.session, first.tr, first.start_time, first.space) == ("a", 2, 0.98, MNI)
    assert first.events.name == "sub-01_ses-a_task-read_run-01_events.tsv"
    assert second.events.name == "task-read_events.tsv"
    assert f"run-2_space-{MNI}_res-2_desc-brain" in second.mask.name
    assert "run-2_desc-confounds" in second.confounds.name
    assert all(path.is_file() for path in (first.file, first.events, first.mask, first.confounds))
    with pytest.raises(InputError, match="never overwritten"):
        runs(fmriprep, sheet, space=MNI)


def test_what_is_ambiguous_or_missing_is_named(fmriprep, tmp_path):
    for directory, options, message in [
        (fmriprep, {}, f"choose one of '{MNI}', 'T1w' with --space"),
        (fmriprep, {"task": "reed"}, "Did you mean 'read'"),
        (fmriprep, {"space": "T1w", "bids": tmp_path}, "has no events file"),
        (tmp_path, {}, "found no sub-"),
    ]:
        with pytest.raises(InputError, match=message):
            runs(directory, tmp_path / "runs.tsv", **options)
    assert not (tmp_path / "runs.tsv").exists()


def make_derivatives(root, names, metadata=None):
    """Write empty files `sub-01_task-a_NAME` with sidecars, and return fMRIPrep's directory."""
    directory = root / "derivatives" / "fmriprep"
    (directory / "sub-01" / "func").mkdir(parents=True)
    (root / "task-a_events.tsv").touch()
    metadata = {"SliceTimingCorrected": False} if metadata is None else metadata
    for name in names:
        path = directory / "sub-01" / "func" / f"sub-01_task-a_{name}"
        path.touch()
        sidecar = path.with_name(f"{path.name.partition('.')[0]}.json")
        sidecar.write_text(json.dumps({"RepetitionTime": 2, **metadata}))
    return directory


def list_runs(directory, **options):
    path = directory / "runs.tsv"
    path.unlink(missing_ok=True)
    runs(directory, path, **options)
    return read_runs(path)["sub-01"]


def list_names(directory, **options):
    return [run.file.name.removeprefix("sub-01_task-a_") for run in list_runs(directory, **options)]


@pytest.mark.parametrize("key", ["cohort", "rec", "echo", "den", "unknown"])
def test_versions_of_an_acquisition_need_a_choice(tmp_path, key):
    names = [f"{key}-{value}_{BOLD}" for value in (1, 2)]
    directory = make_derivatives(tmp_path, names)
    with pytest.raises(InputError, match=f"one of '1', '2' with --entity {key}=VALUE"):
        list_runs(directory)
    assert list_names(directory, entity=[f"{key}=2"]) == names[1:]


@pytest.mark.parametrize(
    ("names", "expected_count"),
    [
        ([BOLD, BOLD.removesuffix(".gz")], 1),
        ([f"space-T1w_{BOLD}", f"echo-1_{BOLD}", f"echo-2_{BOLD}"], 1),
        ([f"part-mag_{BOLD}", f"part-phase_{BOLD}"], 1),
        ([f"echo-2_space-T1w_{BOLD}"], 1),
        ([f"acq-a_{BOLD}", f"acq-b_{BOLD}"], 2),
    ],
)
def test_each_acquisition_is_listed_once(tmp_path, names, expected_count):
    assert list_names(make_derivatives(tmp_path, names)) == names[:expected_count]


def test_surfaces_are_listed_by_their_space(tmp_path):
    names = [f"hemi-{side}_space-fsaverage5_bold.func.gii" for side in "LR"]
    names += ["space-fsLR_den-91k_bold.dtseries.nii", f"space-T1w_{BOLD}"]
    directory = make_derivatives(tmp_path, names)
    assert list_names(directory, space="fsaverage5") == names[:2]
    assert list_names(directory, space="fsLR") == names[2:3]
    assert list_names(directory) == names[3:]


@pytest.mark.parametrize(
    ("raw_metadata", "citation", "expected"),
    [
        ({"SliceTiming": [0, 1, 0.5, 1.5]}, "BOLD runs were slice-time corrected using", 0.75),
        ({"SliceTiming": [0, 1]}, "BOLD (including slice-timing correction when applied)", 0),
        ({"RepetitionTime": 2}, None, 0),
        ({"SliceTiming": [0, 1]}, None, None),
        ({}, "BOLD runs were slice-time corrected using", None),
    ],
)
def test_unrecorded_start_time_is_derived_or_requested(tmp_path, raw_metadata, citation, expected):
    directory = make_derivatives(tmp_path, [BOLD], {})
    (tmp_path / "task-a_bold.json").write_text(json.dumps(raw_metadata))
    if citation:
        (directory / "logs").mkdir()
        (directory / "logs" / "CITATION.md").write_text(citation)
    if expected is None:
        with pytest.raises(InputError, match="give --start-time 1 if it was applied"):
            list_runs(directory)
    else:
        assert list_runs(directory)[0].start_time == expected
    assert list_runs(directory, start_time=0.9)[0].start_time == 0.9
    with pytest.raises(InputError, match="from 0 to the TR"):
        list_runs(directory, start_time=900)
