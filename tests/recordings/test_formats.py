import gzip
import pickle
from pathlib import Path

import h5py
import nibabel as nib
import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from nibabel.cifti2 import BrainModelAxis, ParcelsAxis, SeriesAxis
from scipy.ndimage import gaussian_filter

from lexicortex.errors import InputError
from lexicortex.recordings.formats import chunked_reader
from lexicortex.recordings.formats.arrays import _is_smoother
from lexicortex.recordings.formats.containers import open_array
from lexicortex.recordings.geometry import Grid
from lexicortex.recordings.metadata import list_presented_stimuli, read_recording_metadata
from lexicortex.sheets.recordings import Recording
from tests.recordings import file_writers as save
from tests.recordings.file_writers import (
    AFFINE,
    SHAPE,
    make_betas,
    write_and_load_store,
    write_betas,
    write_tsv,
)

BETAS = make_betas()
NIBABEL = Path(nib.__file__).parent / "tests" / "data"
SCIPY = Path(scipy.io.__file__).parent / "matlab" / "tests" / "data"


@pytest.fixture
def trials(tmp_path):
    return write_tsv(tmp_path / "trials.tsv", stimulus=BETAS.ids)


@pytest.mark.parametrize("file_format", save.FORMATS)
def test_every_format_gives_the_same_store(tmp_path, file_format, monkeypatch):
    monkeypatch.setattr(chunked_reader, "BATCH_VALUE_COUNT", 500)
    rows = [Recording(**row) for row in write_betas(file_format, tmp_path, BETAS)]
    store, metadata = write_and_load_store(tmp_path, *rows), read_recording_metadata(rows)
    names, values = BETAS.build_reference_responses()
    np.testing.assert_array_equal(store.responses, values)
    assert store.stimuli == metadata.stimuli == list_presented_stimuli(rows) == names
    assert store.present.all()
    assert store.finite.all()
    assert (metadata.max_repeat_count, metadata.channels) == values.shape[1:]
    if file_format not in ("tables", "matlab-struct"):
        np.testing.assert_array_equal(store.geometry.index, np.flatnonzero(BETAS.mask))
    if file_format not in ("tables", "matlab-struct", "gifti", "cifti"):
        np.testing.assert_allclose(store.geometry.affine, AFFINE, atol=1e-5)


@pytest.mark.parametrize(
    "file_format", [file_format for file_format in save.FORMATS if file_format != "tables"]
)
def test_truncated_file_is_rejected_and_leaves_no_store(tmp_path, file_format):
    rows = write_betas(file_format, tmp_path, BETAS)
    file = rows[-1]["file"]
    file = file.with_suffix({".hdr": ".img", ".HEAD": ".BRIK.gz"}.get(file.suffix, file.suffix))
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 2 // 3])
    with pytest.raises(InputError, match=file.name[:5]):
        write_and_load_store(tmp_path, *rows)
    assert not list(tmp_path.glob("*store.h5"))


def test_invalid_gzip_checksum_is_rejected(tmp_path, trials):
    uncompressed = save.write_nifti(tmp_path / "b.nii", BETAS.volumes).read_bytes()
    compressed = bytearray(gzip.compress(uncompressed, compresslevel=0))
    compressed[-100] ^= 1
    (tmp_path / "b.nii.gz").write_bytes(compressed)
    with pytest.raises(InputError, match="CRC"):
        write_and_load_store(tmp_path, {"file": tmp_path / "b.nii.gz", "trials": trials})


@pytest.mark.parametrize(
    "name",
    ["example4d+orig.HEAD", "scaled+tlrc.BRIK", "functional.nii", "anatomical.nii", "test.mgz"],
)
def test_scaled_and_big_endian_files_match_nibabel(tmp_path, name):
    if not (NIBABEL / name).is_file():
        pytest.skip("nibabel was installed without its test data")
    image = nib.load(NIBABEL / name)
    expected = image.get_fdata().reshape(np.prod(image.shape[:3]), -1).T
    trials = write_tsv(tmp_path / "trials.tsv", stimulus=range(len(expected)))
    store = write_and_load_store(tmp_path, {"file": NIBABEL / name, "trials": trials})
    np.testing.assert_array_equal(store.responses[:, 0], expected.astype(np.float32))


@pytest.mark.parametrize("name", ["test3dmatrix_6.1_SOL2.mat", "test3dmatrix_7.4_GLNX86.mat"])
def test_open_array_reads_files_written_by_matlab(name):
    if not (SCIPY / name).is_file():
        pytest.skip("SciPy was installed without its test data")
    expected = np.arange(1.0, 25).reshape((2, 3, 4), order="F")
    np.testing.assert_array_equal(open_array(SCIPY / name, None).read_all(), expected, strict=True)


def test_afni_scales_each_sub_brick_and_takes_plain_labels(tmp_path):
    volumes = np.full((*SHAPE, 3), 2, np.int16)
    file = save.write_afni(
        tmp_path / "a+tlrc.HEAD", volumes, ["b", "a#0", "c"], "TT_N27", [0.5, 0.0, 4.0]
    )
    store = write_and_load_store(tmp_path, {"file": file})
    assert store.stimuli == ["a", "b", "c"]
    assert store.responses[:, 0, 0].tolist() == [2, 1, 8]
    assert store.geometry.space == "Talairach"


def test_trials_sheet_overrides_afni_labels(tmp_path):
    (row,) = write_betas("afni", tmp_path, BETAS)
    renamed = write_tsv(tmp_path / "t.tsv", stimulus=[f"new_{name}" for name in BETAS.ids])
    store = write_and_load_store(tmp_path, {**row, "trials": renamed})
    assert store.stimuli[0] == "new_s1"
    np.testing.assert_array_equal(store.responses, BETAS.build_reference_responses()[1])


def test_analyze_without_an_orientation_is_noted(tmp_path):
    nib.AnalyzeImage(BETAS.volumes[..., 0], AFFINE).to_filename(tmp_path / "a.img")
    row = {"file": tmp_path / "a.img", "stimulus": "s1"}
    assert "no orientation" in write_and_load_store(tmp_path, row).notes[0]
    with pytest.raises(InputError, match="cannot be aligned"):
        write_and_load_store(
            tmp_path, {**row, "mask": save.write_nifti(tmp_path / "m.nii", BETAS.mask)}
        )
    with pytest.raises(InputError, match="listed twice"):
        write_and_load_store(tmp_path, row, {**row, "file": tmp_path / "a.hdr"})
    (tmp_path / "a.img").unlink()
    with pytest.raises(InputError, match=r"a\.img: there is no such file"):
        write_and_load_store(tmp_path, {**row, "file": tmp_path / "a.hdr"})


@pytest.mark.parametrize(
    "names",
    [
        ("lh.b.mgh", "rh.b.mgh"),
        ("b_left.npy", "b_right.npy"),
        ("lh/b.npy", "rh/b.npy"),
        ("glm.lh/b.mgh", "glm.rh/b.mgh"),
        ("betasLH.npy", "betasRH.npy"),
        ("LeftHemi.npy", "RightHemi.npy"),
    ],
)
def test_hemisphere_files_are_joined_not_counted_as_repeats(tmp_path, trials, names):
    for name, values in zip(names, np.split(BETAS.masked[:, :60], 2, axis=1), strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        if name.endswith("npy"):
            np.save(tmp_path / name, values)
        else:
            nib.MGHImage(values.T[:, None, None], np.eye(4)).to_filename(tmp_path / name)
    store = write_and_load_store(
        tmp_path, *({"file": tmp_path / name, "trials": trials} for name in names)
    )
    np.testing.assert_array_equal(store.responses, BETAS.build_reference_responses()[1][..., :60])
    assert store.geometry.parts == {"cortex left": 30, "cortex right": 30}


@pytest.mark.parametrize(
    ("image_class", "suffix"), [(nib.Nifti1Image, "nii"), (nib.MGHImage, "mgz")]
)
def test_folded_hemispheres_are_joined_in_vertex_order(tmp_path, image_class, suffix):
    values = np.random.default_rng(0).random((2, 40962, 2), np.float32)
    trials = write_tsv(tmp_path / "t.tsv", stimulus=["a", "b"])
    vertex_mask = np.arange(40962) % 7 == 0
    rows = []
    for name, hemisphere in zip(["lh", "rh"], values, strict=True):
        path = tmp_path / f"{name}.betas.{suffix}"
        image_class(hemisphere.reshape((13654, 1, 3, 2), order="F"), np.eye(4)).to_filename(path)
        mask = save.write_gifti(tmp_path / f"{name}.mask.gii", [vertex_mask])
        rows.append({"file": path, "trials": trials, "mask": mask})
    responses = write_and_load_store(tmp_path, *rows).responses
    np.testing.assert_array_equal(responses, values[:, vertex_mask].reshape(-1, 2).T[:, None])


def test_stimulus_named_left_is_not_a_hemisphere(tmp_path):
    words = ["dog", "left", "right", "turn_left"]
    rows = [
        {"file": save.write_npy(tmp_path / f"{w}.npy", np.ones((1, 9))), "stimulus": w}
        for w in words
    ]
    assert write_and_load_store(tmp_path, *rows).responses.shape == (4, 1, 9)


def test_hemispheres_need_the_same_trials(tmp_path):
    right, left = write_betas("gifti", tmp_path, BETAS)
    right["trials"] = write_tsv(tmp_path / "t.tsv", stimulus=[*BETAS.ids[:-1], "odd"])
    with pytest.raises(InputError, match=r"each needs every trial.*'odd'"):
        write_and_load_store(tmp_path, left, right)


def test_cifti_with_voxels_or_parcels(tmp_path, trials):
    voxels = BrainModelAxis.from_mask(BETAS.mask, "ThalamusLeft", AFFINE)
    surface = BrainModelAxis.from_surface([1, 3], 5, "CortexRight")
    values = np.hstack([BETAS.masked, BETAS.masked[:, :2]])
    file = save.write_cifti(
        tmp_path / "b.dtseries.nii", values, voxels + surface, SeriesAxis(0, 1, 22)
    )
    store = write_and_load_store(tmp_path, {"file": file, "trials": trials})
    assert store.geometry.index.tolist() == [1, 3, *(5 + np.flatnonzero(BETAS.mask))]
    np.testing.assert_array_equal(store.responses[..., 2:], BETAS.build_reference_responses()[1])

    parcels = ParcelsAxis.from_brain_models([("a", surface[:1]), ("b", surface[1:])])
    file = save.write_cifti(tmp_path / "b.pscalar.nii", values[:, :2], parcels)
    store = write_and_load_store(tmp_path, {"file": file, "trials": trials})
    assert store.geometry.names == ["a", "b"]
    np.testing.assert_array_equal(store.responses, BETAS.build_reference_responses()[1][..., :2])


def test_an_array_of_grayordinates_takes_a_cifti_reference(tmp_path):
    (row,) = write_betas("cifti", tmp_path, BETAS)
    array = {
        **row,
        "file": save.write_npy(tmp_path / "b.npy", BETAS.masked),
        "reference": row["file"],
    }
    geometry = write_and_load_store(tmp_path, array).geometry
    assert geometry.parts == {"cortex left": 60, "cortex right": 60}
    np.testing.assert_array_equal(geometry.index, np.flatnonzero(BETAS.mask))


class SideEffectOnUnpickling:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("name", ["dict.npy", "raw.npy", "dict.npz", "raw.pkl"])
def test_pickle_is_rejected_without_loading(tmp_path, trials, name):
    file, content = (
        tmp_path / name,
        {"betasmd": BETAS.volumes, "payload": SideEffectOnUnpickling(tmp_path / "ran")},
    )
    if name.startswith("raw"):
        file.write_bytes(pickle.dumps(content))
    else:
        (np.save if name.endswith("npy") else np.savez)(file, content)
    with pytest.raises(InputError, match=rf"{name}: this is a pickle.*np\.save"):
        read_recording_metadata([Recording(file=file, trials=trials)])
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({}, "holds .*'betas'.*Name the responses"),
        ({"variable": "beta"}, "Did you mean 'betas'"),
        ({"variable": "fit"}, "is a struct.*'fit.a'"),
        ({"variable": "fit.b"}, "no variable 'b'"),
        ({"variable": "ragged"}, "differ in size"),
        ({"variable": "words", "axes": "voxel"}, "not real numbers"),
        ({"variable": "square"}, "22 × 22, for 22 trials. Say what its axes are"),
        ({"variable": "betas", "axes": "trial voxel"}, "6 × 5 × 4 × 22, but 'axes' names 2"),
        ({"variable": "betas", "axes": "x y z trail"}, "Did you mean 'trial'"),
        ({"variable": "betas", "axes": "x y y trial"}, "each axis once"),
        ({"variable": "betas", "axes": "trial x y z"}, "has 6 volumes, but .* has 22 rows"),
        ({"variable": "betas", "mask": "m.nii"}, "Give them a 'reference'"),
        ({"variable": "betas", "axes": "z y x t", "reference": "m.nii"}, "4 × 5 × 6.*6 × 5 × 4"),
        ({"variable": "square", "axes": "trial voxel", "mask": "m.nii"}, "22 voxels, but .* keeps"),
        ({"preset": "pereira2018"}, "needs the variable .*'examples'"),
    ],
)
def test_invalid_array_columns_are_rejected(tmp_path, trials, monkeypatch, columns, message):
    monkeypatch.chdir(tmp_path)
    save.write_nifti(tmp_path / "m.nii", BETAS.mask)
    others = {"fit": {"a": 1}, "ragged": [np.ones(2), np.ones(3)], "words": BETAS.ids}
    file = save.write_mat(tmp_path / "b.mat", betas=BETAS.volumes, square=np.eye(22), **others)
    with pytest.raises(InputError, match=message):
        read_recording_metadata([Recording(file=file, trials=trials, **columns)])


def test_glmsingle_on_a_list_of_voxels_with_an_array_as_mask(tmp_path, trials):
    file = save.write_hdf5(tmp_path / "D.hdf5", betasmd=BETAS.volumes.reshape(-1, 1, 1, 22), R2=[1])
    mask = save.write_mat(tmp_path / "mask.mat", keep=BETAS.mask.ravel())
    store = write_and_load_store(tmp_path, {"file": file, "trials": trials, "mask": mask})
    np.testing.assert_array_equal(store.responses, BETAS.build_reference_responses()[1])


def test_wrong_voxel_order_is_detected(tmp_path):
    x, y, z = np.indices((18, 11, 7))
    mask, smooth = (
        np.hypot(x / 2 - 4, y - 5) < 3 + z / 2,
        gaussian_filter(np.random.default_rng(0).normal(size=x.shape), 1.5),
    )
    row = {
        "file": save.write_mat(tmp_path / "from_python.mat", betas=smooth[mask]),
        "mask": save.write_nifti(tmp_path / "mask.nii", mask),
        "stimulus": "a",
    }
    with pytest.raises(InputError, match=r"'voxel_order' column .* probably 'numpy'"):
        write_and_load_store(tmp_path, row)
    for fixed in (
        {"voxel_order": "numpy"},
        {"file": save.write_mat(tmp_path / "b.mat", b=smooth.T[mask.T])},
    ):
        np.testing.assert_array_equal(
            write_and_load_store(tmp_path, row | fixed).responses[0, 0], smooth[mask]
        )


def test_voxel_order_check_has_no_false_positive_on_noise():
    rng, grid = np.random.default_rng(0), Grid((9, 8, 7))
    for _ in range(300):
        grid_indices = np.flatnonzero(rng.random(grid.size) < rng.uniform(0.05, 1))
        values = rng.standard_t(2, len(grid_indices)).round(rng.integers(3))
        assert not _is_smoother(values, grid, rng.permutation(grid_indices), grid_indices)


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_pereira_files_are_joined_on_shared_voxels(tmp_path, version):
    first, second = make_betas(3, 1, seed=1), make_betas(2, 1, seed=2)
    first.ids, second.ids = ["A dog ran.", "B, too.", "Café."], ["D.", "E."]
    names = ("examples_passagesentences", "examples")
    files = [
        save.write_pereira(tmp_path / f"{name}.mat", betas, version, name, "keySentences")
        for name, betas in zip(names, (first, second), strict=True)
    ]
    store = write_and_load_store(
        tmp_path, *({"file": file, "preset": "pereira2018"} for file in files)
    )
    shared = first.mask & second.mask
    assert store.stimuli == first.ids + second.ids
    expected = np.vstack([first.volumes[shared].T, second.volumes[shared].T])
    np.testing.assert_array_equal(store.responses[:, 0], expected)
    assert f"{shared.sum()} channels" in store.notes[0]


@given(st.permutations(range(4)), st.integers(0, 2), st.integers(1, 3), st.integers(0, 99))
def test_read_columns_in_batches_matches_numpy_indexing(order, trial_count, chunk, seed):
    rng = np.random.default_rng(seed)
    values = rng.random(rng.integers(1, 6, 4))
    expected = values.transpose(order)
    expected = expected.reshape(-1, np.prod(expected.shape[trial_count:]))
    columns = rng.permutation(expected.shape[1])[: 1 + seed % 7]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunked_reader, "BATCH_VALUE_COUNT", 1)
        axes = order[:trial_count], order[trial_count:]
        actual = chunked_reader.read_columns_in_batches(
            lambda a, b: values[a:b], values.shape, *axes, columns, chunk
        )
    np.testing.assert_array_equal(actual, expected[:, columns])


def test_hdf5_axes_are_required_if_x_and_z_have_equal_length(tmp_path, trials):
    volumes = BETAS.volumes[:4]
    with h5py.File(tmp_path / "b.h5", "w") as file:
        file["betas"] = volumes.T  # as MATLAB's h5write stores it
    reference = save.write_nifti(tmp_path / "r.nii", volumes[..., 0])
    row = {"file": tmp_path / "b.h5", "trials": trials, "reference": reference}
    with pytest.raises(InputError, match="x and z cannot be told apart"):
        write_and_load_store(tmp_path, row)
    store = write_and_load_store(tmp_path, {**row, "axes": "trial z y x"})
    first = store.responses[store.stimuli.index(BETAS.ids[0]), 0]
    np.testing.assert_array_equal(first, volumes[..., 0].ravel())
