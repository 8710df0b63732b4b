import nibabel as nib
import numpy as np
import pandas as pd
import pytest

from lexicortex.errors import InputError
from lexicortex.recordings.runs import open_runs
from lexicortex.sheets.events import read_events
from lexicortex.sheets.runs import Run, read_runs
from lexicortex.sheets.series import MOTION_COLUMNS, read_confounds, read_series
from tests.recordings.file_writers import write_gifti, write_hdf5, write_tsv

VALUES = np.random.default_rng(0).normal(100, 1, (30, 3)).round(4)
TABLE = pd.DataFrame(VALUES, columns=["left IFG", "NA", "c"])
EVENTS = "onset\tduration\tword\n"


def write_text(path, text):
    path.write_text(text)
    return path


def make_run(directory, events="1\t2\tdog\n", file=None, **fields):
    file = file or write_text(directory / "bold.tsv", TABLE.to_csv(sep="\t", index=False))
    events = write_text(directory / "events.tsv", EVENTS + events)
    return Run(participant="a", session="1", file=file, events=events, tr=2, **fields)


def write_image(path, values, tr=2, time_unit="sec"):
    nifti_image = nib.Nifti1Image(values, np.eye(4))
    if values.ndim == 4:
        nifti_image.header.set_zooms((1, 1, 1, tr))
        nifti_image.header.set_xyzt_units("mm", time_unit)
    nifti_image.to_filename(path)
    return path


def test_read_runs_is_independent_of_row_order(tmp_path):
    rows = ["01;10;a.nii;e.tsv;0,5", "01;2;run-10.nii;e.tsv;0,5", "01;2;run-9.nii;e.tsv;0,5"]
    rows += ["NA;1;b.nii;e.tsv;2"]
    results = [
        read_runs(
            write_text(tmp_path / "runs.csv", "\n".join(["Participant;session;file;events;TR", *r]))
        )
        for r in (rows, rows[::-1])
    ]
    assert results[0] == results[1]
    assert list(results[0]) == list(results[1]) == ["01", "NA"]
    assert [r.file.name for r in results[0]["01"]] == ["run-9.nii", "run-10.nii", "a.nii"]
    assert results[0]["01"][0].tr == 0.5


@pytest.mark.parametrize(
    ("extra", "rows", "message"),
    [
        ("", "a,1,x.nii,e.tsv,2000", "row 2: 'tr' is '2000'. Give seconds"),
        ("", "a,1,x.nii,e.tsv,n/a", "row 2: 'tr'"),
        ("", "a,1,x.nii,e.tsv,2\nb,1,x.nii,e.tsv,2", "already in row 2"),
        (",confound", "a,1,x.nii,e.tsv,2,c.tsv", "Did you mean 'confounds'"),
        (",condition", "a,1,x.nii,e.tsv,2,3T\na,2,y.nii,e.tsv,2", "in every row"),
    ],
)
def test_invalid_runs_sheet_is_rejected(tmp_path, extra, rows, message):
    with pytest.raises(InputError, match=message):
        read_runs(
            write_text(tmp_path / "runs.csv", f"participant,session,file,events,tr{extra}\n{rows}")
        )


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ("1\t1\ta\n60\t0\tb\n", r"1 event\(s\) reach past.*ends at 60 s.*Check 'tr'"),
        ("1\t1\ta\n58\t9\tb\n", "up to 67 s"),
        ("1000\t300\ta\n50000\t300\tb\n", "look like milliseconds"),
        ("1\t300\ta\n50\t300\tb\n", "look like milliseconds"),
        ("-30\t1\ta\n", "before the first volume"),
        ("1\t1\ta\ninf\t1\tb\n", "row 3: expected an onset"),
        ("1\t-1\ta\n", "row 2: expected an onset, and a duration"),
    ],
)
def test_events_that_do_not_fit_their_run_are_refused(tmp_path, events, message):
    with pytest.raises(InputError, match=message):
        open_runs([make_run(tmp_path, events)])


def test_events_are_sorted_and_words_stay_text(tmp_path):
    rows = "5,250\tn/a\tnull \n1,125\t0,300\tn/a\n3,500\t1\tNone\n"
    events = read_events(write_text(tmp_path / "events.tsv", EVENTS + rows))
    assert (events.onsets.tolist(), events.durations.tolist()) == ([1.125, 3.5, 5.25], [0.3, 1, 0])
    assert events.filter_nonempty("Word").column("word") == ["None", "null"]


@pytest.mark.parametrize(
    "options",
    [
        {"index": False},
        {"index": True},
        {"index": False, "sep": ";", "decimal": ",", "lineterminator": "\r\n"},
        {"index": False, "sep": " "},
    ],
)
@pytest.mark.parametrize("column_count", [1, 3])
def test_read_series_accepts_common_csv_dialects(tmp_path, options, column_count):
    table = TABLE.iloc[:, -column_count:]
    table.to_csv(tmp_path / "bold.csv", **options)
    actual = read_series(tmp_path / "bold.csv")
    assert actual.names == list(table)
    np.testing.assert_array_equal(actual.values, table)


def test_read_series_distinguishes_numeric_header_from_first_volume(tmp_path):
    path = tmp_path / "rp.txt"
    np.savetxt(path, np.vstack([[0, 0, 0], VALUES]), "%12.4e")
    assert read_series(path).values.shape == (31, 3)
    np.savetxt(path, np.vstack([[0, 0, 0], VALUES]), "%g")
    assert read_series(path).values.shape == (31, 3)
    np.savetxt(path, VALUES, header="3 7 200", comments="")
    assert (read_series(path).names, len(read_series(path).values)) == (["3", "7", "200"], 30)
    TABLE.set_axis(range(1, 31)).to_csv(path, sep="\t", index_label=False)
    np.testing.assert_array_equal(read_series(path).values, VALUES)


def test_ambiguous_series_table_is_rejected(tmp_path):
    path, with_empty_row = tmp_path / "table.csv", TABLE.copy()
    with_empty_row.iloc[4] = np.nan
    with_error_cell = TABLE.astype(str)
    with_error_cell.iloc[0, 2] = "#DIV/0!"
    cases = [(with_empty_row, "row 6: this row has no"), (TABLE.assign(time=1.5), "'time'")]
    cases += [(with_error_cell, "row 2, column 'c'"), (with_error_cell[["c"]], "row 2, column 'c'")]
    for table, message in cases:
        table.to_csv(path, index=False)
        with pytest.raises(InputError, match=message):
            open_runs([make_run(tmp_path, file=path)])


def test_read_confounds_selects_fmriprep_columns(tmp_path):
    names = ["global_signal", *MOTION_COLUMNS, "trans_x_derivative1", "non_steady_state_outlier00"]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 9)), columns=names)
    table.loc[0, "trans_x_derivative1"] = table.loc[5, "global_signal"] = np.nan
    table.to_csv(path := tmp_path / "confounds.tsv", sep="\t", index=False, na_rep="n/a")
    assert read_confounds(path, None)[0] == [*MOTION_COLUMNS, names[-1]]
    selected_names, values = read_confounds(path, "trans_x*, motion_outlier*")
    assert selected_names == ["trans_x", "trans_x_derivative1"]
    assert values[0, 1] == values[1, 1]
    for pattern, message in ("global_signal", "row 7"), ("rot_w", "Did you mean 'rot_"):
        with pytest.raises(InputError, match=message):
            read_confounds(path, pattern)
    table[:29].to_csv(path, sep="\t", index=False)
    with pytest.raises(InputError, match=r"has 30 volumes, but .* has 29 rows"):
        open_runs([make_run(tmp_path, confounds=path)])


def test_an_image_is_read_in_its_mask_and_unusable_voxels_are_marked(tmp_path):
    values = np.random.default_rng(0).normal(1e4, 1, (2, 3, 4, 30))
    values[0, 0, 0], values[0, 0, 1, 7] = 5, np.nan
    inside = np.ones((2, 3, 4), np.uint8)
    inside[1, 2] = 0
    mask = write_image(tmp_path / "mask.nii", inside)
    dataset = open_runs(
        [make_run(tmp_path, file=write_image(tmp_path / "bold.nii.gz", values), mask=mask)]
    )
    actual, usable = dataset.scans[0].read()
    expected = values[inside > 0].T[:, 2:]
    assert usable.tolist() == [False] * 2 + [True] * 18
    np.testing.assert_allclose(actual[:, 2:], expected - expected.mean(axis=0), atol=1e-5)
    np.testing.assert_array_equal(dataset.scans[0].read(np.array([3, 9]))[0], actual[:, [3, 9]])


@pytest.mark.parametrize(("tr", "time_unit", "has_note"), [(1, "sec", True), (2000, "msec", False)])
def test_sheet_tr_overrides_header_tr_with_note(tmp_path, tr, time_unit, has_note):
    file = write_image(tmp_path / "bold.nii", np.zeros((2, 2, 2, 30), np.int16), tr, time_unit)
    dataset = open_runs([make_run(tmp_path, file=file)])
    assert dataset.scans[0].times[1] == 2
    assert any("TR of 1 s" in note for note in dataset.notes) == has_note


def test_hemispheres_of_a_run_are_joined(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 30, 8))
    rows = [
        make_run(
            tmp_path, file=write_gifti(tmp_path / f"run-{index}_hemi-{side}.func.gii", hemisphere)
        )
        for index in range(2)
        for side, hemisphere in zip("LR", np.split(values[index], [5], axis=1), strict=True)
    ]
    dataset = open_runs([rows[index] for index in (3, 0, 1, 2)])
    assert dataset.geometry.parts == {"cortex left": 5, "cortex right": 3}
    for scan, expected in zip(
        dataset.scans, values - values.mean(axis=1, keepdims=True), strict=True
    ):
        np.testing.assert_allclose(scan.read()[0], expected, atol=1e-5)
        for channels in [6, 1, 7], [2]:
            np.testing.assert_allclose(
                scan.read(np.array(channels))[0], expected[:, channels], atol=1e-5
            )
    with pytest.raises(InputError, match="no single matching row"):
        open_runs(rows[:3])
    write_gifti(rows[1].file, values[0, :29, 5:])
    with pytest.raises(InputError, match=r"has 30 volumes, but .* has 29"):
        open_runs(rows)


@pytest.mark.parametrize("is_transposed", [False, True])
def test_array_run_infers_its_time_axis(tmp_path, is_transposed):
    values = np.random.default_rng(0).normal(size=(30, 500))
    path = write_hdf5(tmp_path / "story.hf5", data=values.T if is_transposed else values)
    (scan,) = open_runs([make_run(tmp_path, "50\t1\tdog\n", path)]).scans
    np.testing.assert_allclose(scan.read()[0], values - values.mean(axis=0), atol=1e-5)


def test_ambiguous_array_run_needs_axes(tmp_path):
    values = np.random.default_rng(0).normal(size=(2, 40, 30))
    path = write_hdf5(tmp_path / "story.h5", first=values[0], second=values[1])
    with pytest.raises(InputError, match=r"40 × 30\. Say what its axes are"):
        open_runs([make_run(tmp_path, file=path, variable="first")])
    columns = {"participant": "a", "session": 1, "file": path.name, "events": "events.tsv"}
    columns |= {"tr": 2, "axes": "voxel time"}
    columns = {name: [cell] * 2 for name, cell in columns.items()}
    runs = read_runs(write_tsv(tmp_path / "runs.tsv", **columns, variable=["second", "first"]))
    for scan, expected in zip(open_runs(runs["a"]).scans, values, strict=True):
        np.testing.assert_allclose(scan.read()[0], expected.T - expected.mean(axis=1), atol=1e-5)
