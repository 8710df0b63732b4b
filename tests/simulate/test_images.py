import nibabel as nib
import numpy as np
import pytest
from nibabel.affines import apply_affine
from nilearn.datasets import load_mni152_gm_template

from lexicortex.errors import InputError
from lexicortex.sheets.sheet import read_sheet
from lexicortex.simulate.anatomy import PARCELS, make_mask, write_brain
from lexicortex.simulate.betas import Effect, write_participant
from lexicortex.simulate.sampling import SmoothNoise, compute_loadings
from lexicortex.simulate.truth import write_truth
from lexicortex.study.simulation import Signal

IDS = ["=1+1", "01", 'a "b"', *(f"s{i}" for i in range(57))]


@pytest.fixture(scope="module")
def brain_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("brain")
    write_brain(directory, 8, 2000)
    return directory


def load_image_data(path):
    return nib.load(path).get_fdata()


def simulate_betas(brain_directory, directory, effects=(), **changes):
    """Return the image, and its data as (stimulus_count, repeat_count, x, y, z)."""
    settings = {"participant": "P01", "stimuli": IDS, "repeats": 3, "fwhm": 8, "seed": 0, **changes}
    betas, trials = directory / "betas.nii", directory / "trials.tsv"
    write_participant(
        betas, trials, mask=brain_directory / "mask.nii.gz", effects=effects, **settings
    )
    image, trial_stimuli = (
        nib.load(betas, mmap=False),
        read_sheet(trials, ["stimulus"]).columns["stimulus"],
    )
    volumes = np.moveaxis(image.get_fdata(), 3, 0)
    return image, np.stack([volumes[np.array(trial_stimuli) == name] for name in IDS])


def test_mask_has_the_requested_voxel_count_in_grey_matter(brain_directory):
    image, template = nib.load(brain_directory / "mask.nii.gz"), load_mni152_gm_template()
    voxel_indices = np.argwhere(image.get_fdata())
    assert len(voxel_indices) == 2000
    assert voxel_indices.min(axis=0).tolist() == [0, 0, 0]
    assert tuple(voxel_indices.max(axis=0) + 1) == image.shape
    corners = apply_affine(np.linalg.inv(template.affine) @ image.affine, voxel_indices) - 3.5
    grey = template.get_fdata()
    means = [grey[x : x + 8, y : y + 8, z : z + 8].mean() for x, y, z in corners.astype(int)]
    assert min(means) > 0.5


def test_excessive_voxel_count_is_rejected():
    with pytest.raises(InputError, match=r"only \d+ voxels of 12 mm.*smaller voxel_size"):
        make_mask(12, 40_000)


def test_region_centroids_match_their_coordinates(brain_directory):
    image = nib.load(brain_directory / "atlas.nii.gz")
    labels = read_sheet(brain_directory / "atlas.tsv", ["label", "name"]).columns
    assert len(labels["name"]) == 16
    for number, name in zip(labels["label"], labels["name"], strict=True):
        centre = apply_affine(image.affine, np.argwhere(image.get_fdata() == int(number))).mean(0)
        expected = np.multiply(PARCELS[name[2:]], [1 if name[0] == "L" else -1, 1, 1])
        assert np.linalg.norm(centre - expected) < 10
    assert np.array_equal(
        load_image_data(brain_directory / "anatomy.nii.gz") > 0,
        load_image_data(brain_directory / "mask.nii.gz") > 0,
    )


@pytest.mark.parametrize(("fwhm", "neighbours"), [(0, 0), (2, 2**-0.5), (4, 2**-0.125)])
def test_noise_has_unit_variance_and_the_stated_smoothness(fwhm, neighbours):
    blocks = SmoothNoise((13, 14, 15), fwhm).iter_blocks(4000, np.random.default_rng(0))
    noise = np.vstack([volumes for _, volumes in blocks])
    assert noise.std(axis=0) == pytest.approx(1, abs=0.06)
    for other in noise[:, 7, 6, 6], noise[:, 6, 7, 6], noise[:, 6, 6, 7]:
        assert np.corrcoef(noise[:, 6, 6, 6], other)[0, 1] == pytest.approx(neighbours, abs=0.04)


def test_pure_noise_is_marked_masked_and_unrelated_across_repeats(brain_directory, tmp_path):
    image, data = simulate_betas(brain_directory, tmp_path)
    brain_mask = load_image_data(brain_directory / "mask.nii.gz") > 0
    assert image.header["descrip"].item().startswith(b"lexicortex simulated")
    assert image.header.get_value_label("sform_code") == "mni"
    assert np.allclose(image.affine, nib.load(brain_directory / "mask.nii.gz").affine)
    assert not data[..., ~brain_mask].any()
    assert data[..., brain_mask].std() == pytest.approx(1, abs=0.02)
    assert abs(np.mean(data[:, 0, brain_mask] * data[:, 1, brain_mask])) < 0.02
    trials = read_sheet(tmp_path / "trials.tsv", ["stimulus", "repeat"]).columns
    assert "\n=" not in (tmp_path / "trials.tsv").read_text()
    assert trials["repeat"] == ["1"] * 60 + ["2"] * 60 + ["3"] * 60
    assert IDS != trials["stimulus"][:60] != trials["stimulus"][60:120]


def test_an_effect_is_linear_in_its_features_with_its_strength_and_only_there(
    brain_directory, tmp_path
):
    features = np.random.default_rng(0).normal(size=(60, 4)) * [1, 10, 100, 0] + 5
    voxel_mask = load_image_data(brain_directory / "anatomy.nii.gz") == 1
    _, noise = simulate_betas(brain_directory, tmp_path)
    _, data = simulate_betas(
        brain_directory, tmp_path, [Effect("model", features, voxel_mask, 0.7)]
    )
    signal = data - noise
    assert np.abs(signal[..., ~voxel_mask]).max() < 1e-3
    assert np.abs(signal - signal[:, :1]).max() < 1e-3
    signal = signal[:, 0, voxel_mask]
    assert signal.std() == pytest.approx(0.7, rel=0.12)
    assert np.abs(signal - features @ np.linalg.lstsq(features, signal)[0]).max() < 1e-3


def test_loadings_give_the_covariance_of_random_weights_on_the_features():
    features = np.random.default_rng(0).normal(size=(10, 300))
    scaled = (features - features.mean(axis=0)) / features.std(axis=0)
    root = 2 * compute_loadings("model", features)
    assert root @ root.T == pytest.approx(4 * scaled @ scaled.T / 300)


def test_seed_and_participant_decide_the_data(brain_directory, tmp_path):
    first = simulate_betas(brain_directory, tmp_path)[1]
    assert np.array_equal(first, simulate_betas(brain_directory, tmp_path)[1])
    for change in {"seed": 1}, {"participant": "P02"}:
        assert abs(np.mean(first * simulate_betas(brain_directory, tmp_path, **change)[1])) < 0.01


def test_constant_features_and_too_many_volumes_are_rejected(brain_directory, tmp_path):
    constant_effect = Effect(
        "flat", np.ones((60, 2)), load_image_data(brain_directory / "mask.nii.gz") > 0, 1
    )
    with pytest.raises(InputError, match="'flat' is the same for every stimulus"):
        simulate_betas(brain_directory, tmp_path, [constant_effect])
    with pytest.raises(InputError, match="32767 volumes"):
        simulate_betas(brain_directory, tmp_path, repeats=600)
    assert not list(tmp_path.iterdir())


def test_the_truth_follows_an_atlas_on_a_flipped_finer_grid(brain_directory, tmp_path):
    atlas = np.zeros((91, 109, 91), np.int16)
    atlas[:40], atlas[50:] = 200, 7
    affine = nib.affines.from_matvec(np.diag([-2, 2, 2]), [90, -126, -72])
    nib.save(nib.Nifti1Image(atlas, affine), tmp_path / "atlas.nii")
    (tmp_path / "labels.csv").write_text("number,name\n7,left\n200,right\n3,lost\n")
    files = {"atlas": tmp_path / "atlas.nii", "labels": tmp_path / "labels.csv"}

    def write_effects(*signal):
        return write_truth(tmp_path / "truth.tsv", signal, brain_directory / "mask.nii.gz")

    left, everywhere = write_effects(Signal(model="a", regions="left", **files), Signal(model="b"))
    x = apply_affine(nib.load(brain_directory / "mask.nii.gz").affine, np.argwhere(everywhere))[
        :, 0
    ]
    assert np.array_equal(left[everywhere], x < -9)
    assert (tmp_path / "truth.tsv").read_text().splitlines()[1:] == [
        f"a\tleft\t0.3\t{left.sum()}",
        "b\tall\t0.3\t2000",
    ]
    with pytest.raises(InputError, match="Did you mean 'left'"):
        write_effects(Signal(model="a", regions="lef", **files))
    with pytest.raises(InputError, match="'lost' has no voxel"):
        write_effects(Signal(model="a", regions="lost", **files))
