import gzip
import tracemalloc

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.errors import InputError
from lexicortex.recordings import metadata as contents
from lexicortex.recordings.metadata import list_presented_stimuli, read_recording_metadata
from lexicortex.recordings.store import open_store, write_store
from lexicortex.sheets.recordings import Recording
from tests.recordings import file_writers as save
from tests.recordings.file_writers import (
    AFFINE,
    SHAPE,
    make_betas,
    write_and_load_store,
    write_betas,
    write_nifti,
    write_response_table,
    write_tsv,
)


@pytest.fixture
def betas():
    return make_betas()


@pytest.fixture
def row(tmp_path, betas):
    return write_betas("nifti", tmp_path, betas)[0]


def assert_rejected(directory, message, *rows):
    """Assert that reading the metadata and writing the store both raise `message`."""
    with pytest.raises(InputError, match=message):
        read_recording_metadata([Recording(**row) for row in rows])
    with pytest.raises(InputError, match=message):
        write_and_load_store(directory, *rows)
    assert not list(directory.glob("*store.h5"))


def test_write_store_writes_contiguous_float32(tmp_path, row, betas):
    write_store(tmp_path / "P1.h5", [Recording(**row)])
    with open_store(tmp_path / "P1.h5") as store:
        assert (store.responses.dtype, store.responses.chunks) == (np.float32, None)
        np.testing.assert_array_equal(
            store.responses[:, :, 3:9], betas.build_reference_responses()[1][:, :, 3:9]
        )
        assert (store.simulated, store.notes) == (False, [])


def test_simulated_header_marks_store_as_simulated(tmp_path, row, betas):
    image = nib.Nifti1Image(betas.volumes, AFFINE)
    image.header["descrip"] = "lexicortex simulated, seed 0"
    image.to_filename(row["file"])
    assert write_and_load_store(tmp_path, row).simulated


@given(st.lists(st.integers(1, 12), min_size=2, max_size=30), st.integers(0, 99))
def test_unequal_repeats_in_any_order_use_every_trial(tmp_path_factory, numbers, seed):
    directory, betas = tmp_path_factory.mktemp("repeats"), make_betas(len(numbers), 1, seed)
    betas.ids = [f"s{number}" for number in numbers]
    store = write_and_load_store(directory, *write_betas("nifti", directory, betas))
    names, values = betas.build_reference_responses()
    assert store.stimuli == names
    np.testing.assert_array_equal(store.responses, values)
    np.testing.assert_array_equal(store.present, ~np.isnan(values[..., 0]))
    assert store.finite.all()


def test_stated_repeats_and_skipped_volumes(tmp_path):
    file = save.write_npy(tmp_path / "b.npy", np.arange(1.0, 6)[:, None] * [1, 1])
    columns = {"repeat": ["10", "2.0", "", "02", "1"], "skip": ["", "no", "TRUE", "0", ""]}
    trials = write_tsv(tmp_path / "t.tsv", stimulus=["a", "a", "rest", "b", "b"], **columns)
    store = write_and_load_store(tmp_path, {"file": file, "trials": trials})
    np.testing.assert_array_equal(store.responses[..., 0], [[np.nan, 2, 1], [5, 4, np.nan]])
    assert "Left out 1 volume" in store.notes[0]
    assert read_recording_metadata([Recording(file=file, trials=trials)]).max_repeat_count == 2


def test_repeat_column_orders_trials(tmp_path):
    files = [write_response_table(tmp_path / f"{n}.tsv", ["a"], [[n + 0.5, 7.5]]) for n in (0, 1)]
    store = write_and_load_store(
        tmp_path, {"file": files[0], "repeat": "2"}, {"file": files[1], "repeat": "1"}
    )
    assert store.responses[0, :, 0].tolist() == [1.5, 0.5]


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"repeat": [1] * 22}, "repeat 1 of stimulus .* occurs twice"),
        ({"repeat": [1] * 11 + [""] * 11}, "everywhere or nowhere"),
        ({"repeat": range(22)}, "22 different values"),
        ({"repeats": [1] * 22}, "Did you mean 'repeat'"),
        ({"skip": ["yes"] * 22}, "every trial is skipped"),
        ({"skip": ["maybe"] * 22}, "row 2: 'skip' must be"),
    ],
)
def test_invalid_trials_sheet_is_rejected(tmp_path, row, betas, columns, message):
    write_tsv(row["trials"], stimulus=betas.ids, **columns)
    assert_rejected(tmp_path, message, row)


@pytest.mark.parametrize("count", [21, 23])
def test_volume_count_must_equal_trial_count(tmp_path, row, count):
    write_tsv(row["trials"], stimulus=range(count))
    assert_rejected(tmp_path, rf"b\.nii has 22 volumes, but .*trials\.tsv has {count} rows", row)


def test_invalid_recording_row_is_rejected(tmp_path, row):
    assert_rejected(tmp_path, "nothing says which stimuli its 22", {"file": row["file"]})
    assert_rejected(tmp_path, "22 volumes, but 'stimulus'", {"file": row["file"], "stimulus": "a"})
    assert_rejected(
        tmp_path, "gone.nii: there is no such file", {**row, "file": tmp_path / "gone.nii"}
    )
    assert_rejected(tmp_path, "listed twice", row, row)
    assert_rejected(tmp_path, "an image, which has no use for 'axes'", {**row, "axes": "x y z t"})
    assert_rejected(tmp_path, "a table, which has no use for .*'mask'", {**row, "file": "b.tsv"})
    row["file"].write_text("<html>Not found</html>")
    assert_rejected(tmp_path, r"b\.nii: the file cannot be read", row)


def test_ids_stay_text(tmp_path):
    ids = ["01", "1", "NA", "nan", "None", "null"]
    values = np.arange(12.0).reshape(6, 2) + 0.5
    array = {"file": save.write_npy(tmp_path / "b.npy", values)}
    array["trials"] = write_tsv(tmp_path / "t.tsv", stimulus=ids)
    for row in array, {"file": write_response_table(tmp_path / "b.tsv", ids, values)}:
        store = write_and_load_store(tmp_path, row)
        assert dict(zip(store.stimuli, store.responses[:, 0, 0], strict=True)) == dict(
            zip(ids, values[:, 0], strict=True)
        )


def test_list_presented_stimuli_opens_only_sheets(tmp_path, row):
    rows = [Recording(file="gone.nii", trials=row["trials"]), Recording(file="x.nii", stimulus="a")]
    assert list_presented_stimuli(rows) == ["a", *(f"s{n}" for n in range(1, 12))]


def test_nan_is_stored_and_flagged(tmp_path, betas):
    betas.volumes[~betas.mask] = np.nan
    first, second = np.argwhere(betas.mask)[:2]
    betas.volumes[(*first, 3)], betas.volumes[(*second, 4)] = np.nan, np.inf
    (row,) = write_betas("nifti", tmp_path, betas)
    store = write_and_load_store(tmp_path, row)
    np.testing.assert_array_equal(store.responses, betas.build_reference_responses()[1])
    assert np.flatnonzero(~store.finite).tolist() == [0, 1]
    assert (
        write_and_load_store(tmp_path, {**row, "mask": None}).finite.sum() == betas.mask.sum() - 2
    )


@pytest.mark.parametrize("blank", [np.nan, 0])
def test_blank_trial_is_absent_and_excludes_no_voxel(tmp_path, betas, blank):
    betas.volumes[..., betas.ids.index("s2")] = blank
    store = write_and_load_store(tmp_path, *write_betas("nifti", tmp_path, betas))
    assert np.argwhere(~store.present).tolist() == [[1, 0]]
    assert np.isnan(store.responses[1, 0]).all()
    assert store.finite.all()
    assert "1 blank trial" in store.notes[0]
    betas.volumes[..., np.equal(betas.ids, "s2")] = blank
    with pytest.raises(InputError, match="every trial of 's2' is blank"):
        write_and_load_store(tmp_path, *write_betas("nifti", tmp_path, betas))


def test_zeros_in_a_table_are_values(tmp_path):
    file = write_response_table(tmp_path / "b.tsv", ["a", "b"], [[0.0, 0.0], [0.1, 3.0]])
    assert write_and_load_store(tmp_path, {"file": file}).responses[:, 0].tolist() == [
        [0, 0],
        [0.1, 3],
    ]


def test_no_finite_channel_is_an_error(tmp_path):
    file = write_response_table(tmp_path / "b.tsv", ["a", "b"], [[np.nan, 2.5], [2.5, np.nan]])
    with pytest.raises(InputError, match="no channel is finite"):
        write_and_load_store(tmp_path, {"file": file})


def test_tables_need_equal_channels_and_no_design_columns(tmp_path, row):
    def write_row(name, columns):
        return {"file": write_response_table(tmp_path / name, ["a"], [[0.5, 2.5]], columns)}

    assert_rejected(
        tmp_path,
        "pair up: 'y', 'z'",
        write_row("a.tsv", ["x", "y"]),
        write_row("b.tsv", ["x", "z"]),
    )
    assert_rejected(
        tmp_path, "'Run' would be taken for a channel", write_row("c.tsv", ["Run", "x"])
    )
    assert_rejected(tmp_path, "must share one grid", row, write_row("a.tsv", ["x", "y"]))


@pytest.mark.parametrize("change", ["flipped", "permuted", "finer", "cropped", "rounded", "nan"])
def test_a_mask_is_aligned_through_its_affine(tmp_path, row, betas, change):
    shift = np.eye(4)
    shift[:3, 3] = -2
    finer = AFFINE @ [[1 / 3, 0, 0, -1 / 3], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    values, affine = {
        "flipped": save.flip_first_axis(betas.mask),
        "permuted": (betas.mask.T, AFFINE[:, [2, 1, 0, 3]]),
        "finer": (betas.mask.repeat(3, axis=0), finer),
        "cropped": (np.pad(betas.mask, 2, constant_values=True), AFFINE @ shift),
        "rounded": (betas.mask, AFFINE + 1e-6 * (AFFINE != 1)),
        "nan": (np.where(betas.mask, 0.99998, np.nan)[..., None], AFFINE),
    }[change]
    write_nifti(row["mask"], values, affine)
    store = write_and_load_store(tmp_path, row)
    np.testing.assert_array_equal(store.responses, betas.build_reference_responses()[1])
    assert bool(store.notes) == (change not in ("rounded", "nan"))


def test_invalid_mask_is_rejected(tmp_path, row, betas):
    distant_affine = AFFINE + np.outer([1, 0, 0, 0], [0, 0, 0, 500])
    for values, affine, message in [
        (np.zeros(SHAPE), AFFINE, "0 everywhere"),
        (betas.mask, distant_affine, "lies outside the recordings"),
        (betas.volumes[..., 0], AFFINE, "this is not a mask"),
        (betas.volumes, AFFINE, "it has 22 volumes"),
    ]:
        write_nifti(row["mask"], values, affine)
        assert_rejected(tmp_path, rf"mask\.nii\.gz: .*{message}", row)
    array_mask = save.write_npy(tmp_path / "mask.npy", betas.mask)
    assert_rejected(tmp_path, "a mask must be an image", {**row, "mask": array_mask})


def test_mask_in_another_space_is_rejected(tmp_path, row, betas):
    write_nifti(row["file"], betas.volumes, save.OBLIQUE_AFFINE, "scanner")
    write_nifti(row["mask"], *save.flip_first_axis(betas.mask), space="mni")
    assert_rejected(tmp_path, "is in MNI space, but the recordings are in native", row)
    assert (
        write_and_load_store(tmp_path, {**row, "space": "MNI152NLin6Asym"}).geometry.space == "MNI"
    )


def test_runs_share_one_grid_and_the_voxels_of_all_their_masks(tmp_path, betas):
    first, second = write_betas("nifti-runs", tmp_path, betas)
    later, other = betas.volumes[..., 7:], make_betas(seed=1).mask
    write_nifti(second["file"], *save.flip_first_axis(later))
    assert_rejected(
        tmp_path, r"run1\.nii\.gz has 6 × 5 × 4 voxels .* share one grid", first, second
    )
    write_nifti(second["file"], later, AFFINE + 1e-6 * (AFFINE != 1), "mni")
    assert_rejected(
        tmp_path, "Talairach space and .* MNI space", {**first, "space": "tlrc"}, second
    )
    second["mask"] = write_nifti(tmp_path / "other.nii", ~betas.mask)
    assert_rejected(tmp_path, "no voxel lies in all", first, second)
    write_nifti(second["mask"], other)
    betas.mask &= other
    np.testing.assert_array_equal(
        write_and_load_store(tmp_path, first, second).responses,
        betas.build_reference_responses()[1],
    )


def test_unmasked_store_over_size_limit_is_rejected(tmp_path, row, monkeypatch):
    monkeypatch.setattr(contents, "MAX_UNMASKED_VALUE_COUNT", 100)
    assert_rejected(tmp_path, "Give a brain 'mask'", {**row, "mask": None})
    assert write_and_load_store(tmp_path, row).present.all()


def test_gzipped_series_is_decompressed_once(tmp_path, betas, monkeypatch):
    rng = np.random.default_rng(0)
    file = write_nifti(tmp_path / "b.nii.gz", rng.random((30, 30, 30, 22), np.float32))
    row = {"file": file, "trials": write_tsv(tmp_path / "t.tsv", stimulus=betas.ids)}
    sizes, read = [], gzip._GzipReader.read

    def count_read_bytes(self, size=-1):
        sizes.append(len(data := read(self, size)))
        return data

    monkeypatch.setattr(gzip._GzipReader, "read", count_read_bytes)
    size = write_and_load_store(tmp_path, row).responses.nbytes
    assert size < sum(sizes) < 1.5 * size


@pytest.mark.parametrize("name", ["b.nii", "b.hdf5"])
def test_peak_memory_scales_with_mask_size(tmp_path, name):
    volumes = np.ones((100, 60, 50, 100), np.float32)
    mask = np.zeros(volumes.shape[:3], bool)
    mask[::9, 5, 5] = True
    row = {"file": tmp_path / name, "mask": write_nifti(tmp_path / "mask.nii", mask)}
    row["trials"] = write_tsv(tmp_path / "t.tsv", stimulus=range(-100, 0))
    if name == "b.nii":
        write_nifti(row["file"], volumes)
    else:
        save.write_hdf5(row["file"], betasmd=volumes)
        row |= {"reference": row["mask"], "axes": "x y z trial"}
    tracemalloc.start()
    store = write_and_load_store(tmp_path, row)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    row["file"].unlink()
    assert store.responses.shape == (100, 1, 12)
    assert peak < volumes.nbytes / 4


def test_real_tables_and_images(tmp_path, data):
    store = write_and_load_store(tmp_path, {"file": data / "mitchell2008" / "P1_trials.tsv.gz"})
    assert (store.responses.shape, store.responses.dtype) == ((60, 5, 300), np.float64)
    spaced = write_and_load_store(
        tmp_path, {"file": data / "mitchell2008" / "P1_100_voxels_as_found.txt"}
    )
    assert (spaced.stimuli, spaced.responses.shape) == (store.stimuli, (60, 1, 100))
    bold, mask = data / "localizer" / "bold.nii.gz", data / "localizer" / "mask.nii.gz"
    trials = write_tsv(tmp_path / "t.tsv", stimulus=range(128))
    store = write_and_load_store(tmp_path, {"file": bold, "mask": mask, "trials": trials})
    expected = nib.load(bold).dataobj[..., 100][nib.load(mask).get_fdata() > 0]
    np.testing.assert_array_equal(store.responses[100, 0], expected)


def test_a_surface_trial_of_zeros_is_absent(tmp_path):
    values = np.random.default_rng(0).normal(size=(4, 9))
    values[0] = 0
    trials = write_tsv(tmp_path / "t.tsv", stimulus=list("abab"))
    store = write_and_load_store(
        tmp_path, {"file": save.write_gifti(tmp_path / "b.gii", values), "trials": trials}
    )
    assert store.present.tolist() == [[False, True], [True, True]]


def test_voxels_outside_one_run_mask_are_not_finite(tmp_path, betas):
    first_run, second_run = betas.volumes.copy(), betas.volumes + 1
    second_run[0] = 0  # outside this run's mask
    first_run[1] = second_run[1] = 0  # constant, which the analyses report
    first_run[2, ..., 3] = 0  # a response that happens to be 0
    trials = write_tsv(tmp_path / "t.tsv", stimulus=betas.ids)
    files = write_nifti(tmp_path / "1.nii", first_run), write_nifti(tmp_path / "2.nii", second_run)
    store = write_and_load_store(tmp_path, *({"file": file, "trials": trials} for file in files))
    assert store.finite.tolist() == [False] * 20 + [True] * 100
    assert "20 voxel(s) are 0 throughout some files" in store.notes[0]
