import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from lexicortex.analyses.encoding.anatomy import build_anatomy_table
from lexicortex.analyses.encoding.plotting.brain_figures import write_brain_figures
from lexicortex.analyses.encoding.plotting.maps import (
    REGION_COLOURS,
    RegionInsets,
    compute_selection_frequency,
    project_regions,
)
from lexicortex.io.files import read_json
from lexicortex.plotting.brain import SEQUENTIAL_COLORMAP, VolumeProjector, draw_views
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.selection import RegionVoxels, Selection
from lexicortex.study.regions import RegionSet

SHAPE = (6, 8, 4)
AFFINE = nib.affines.from_matvec(np.eye(3) * 10.0, [-25, -40, -10])


def build_geometry(space="MNI", affine=AFFINE):
    return Geometry(SHAPE, np.arange(4, 180), affine, space)


def build_region(channels, is_selected):
    channels = np.array(channels, int)
    return RegionVoxels(
        channels, channels, np.array(is_selected, bool), np.zeros((2, len(channels)))
    )


def build_selection(name="P1", channel_geometry=None, **regions):
    regions = regions or {"a": build_region([0, 1, 2], [[1, 1, 0], [1, 0, 1]])}
    return Selection(
        name, ["s1", "s2"], channel_geometry or build_geometry(), regions, [], name == "simulated"
    )


def run_maps(directory, *selections, selecting=True):
    paths = {one.participant: directory / f"{one.participant}.h5" for one in selections}
    for one in selections:
        one.save(paths[one.participant])
    write_brain_figures(
        list(paths.values()),
        directory / "maps",
        directory / "brains",
        is_simulated=False,
        has_voxel_limit=selecting,
        has_regions=True,
    )
    images = sorted(path.name for path in (directory / "maps").iterdir())
    return images, read_json(directory / "brains" / "captions.json")


@given(st.permutations([0, 1, 2]), st.tuples(*[st.sampled_from([1, -1])] * 3))
def test_projection_is_invariant_to_file_orientation(order, flips):
    volume = np.zeros(SHAPE)
    volume[1, 6, 3] = 1  # at x = -15, y = 20, z = 20
    image = nib.Nifti1Image(volume, AFFINE).as_reoriented(np.column_stack([order, flips]))
    brain = VolumeProjector(Geometry(image.shape, np.arange(volume.size), image.affine, "MNI"))
    values = image.get_fdata().ravel()
    left, top, right = brain.project_values(values)
    for view, expected in (left, (-20, 20)), (top, (-15, 20)):
        [(row, column)] = np.argwhere(view.values)
        assert view.box.p0 + 10 * np.array([column + 0.5, row + 0.5]) == pytest.approx(expected)
    assert not right.values.any()
    assert brain.get_dominant_hemisphere(values) == "left"


@pytest.mark.parametrize("space", ["MNI", "native", "Talairach", None])
def test_only_mni_recordings_get_the_templates_outline(space):
    axes = Figure().add_subplot()
    draw_views(
        axes,
        VolumeProjector(build_geometry(space)).project_values(np.ones(176)),
        SEQUENTIAL_COLORMAP,
    )
    assert len(axes.images) == 3
    assert len(axes.collections) == (3 if space == "MNI" else 0)


def test_small_region_is_drawn_in_front():
    both = build_selection(
        small=build_region([40], [[1]]), large=build_region(range(176), [[1] * 176])
    )
    top = project_regions(VolumeProjector(both.geometry), both, ["small", "large"])[1]
    colours = (top.values[top.values > 0] * len(REGION_COLOURS)).astype(int)
    assert np.bincount(colours).tolist() == [1, 43]


def test_a_voxel_in_two_regions_counts_once_a_fold():
    a = build_region([0, 5], [[1, 1], [0, 1], [0, 0]])
    b = build_region([5, 7], [[1, 0], [0, 0], [1, 1]])
    frequencies = compute_selection_frequency(
        build_selection(a=a, b=b, lost=build_region([], [[], [], []]))
    )
    assert frequencies[[0, 5, 7]] == pytest.approx([1 / 3, 1, 1 / 3])
    assert np.count_nonzero(frequencies) == 3


def test_maps_lie_on_the_recordings_grid_and_are_averaged_across_masks(tmp_path):
    shifted = Geometry(SHAPE, np.arange(5, 100), AFFINE, "MNI")
    images, captions = run_maps(tmp_path, build_selection(), build_selection("simulated", shifted))
    assert images == ["selected.nii.gz", "selected_P1.nii.gz", "selected_simulated.nii.gz"]
    assert list(captions) == ["selected-mean", "selected", "masks"]
    participant_map, mean = (nib.load(tmp_path / "maps" / name) for name in (images[1], images[0]))
    np.testing.assert_array_equal(participant_map.affine, AFFINE)
    assert participant_map.header.get_value_label("sform_code") == "mni"
    assert list(participant_map.get_fdata().ravel()[3:9]) == [0, 1, 0.5, 0.5, 0, 0]
    assert list(mean.get_fdata().ravel()[3:9]) == [0, 0.5, 0.75, 0.5, 0.25, 0]
    assert RegionInsets.load(tmp_path / "brains") == RegionInsets(
        {"a": "place0.png"}, ["P1"], simulated=True
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (build_geometry("native"), build_geometry("native")),
        (build_geometry(None), build_geometry(None)),
        (build_geometry(), build_geometry("Talairach")),
        (build_geometry(), build_geometry(affine=AFFINE * [-1, 1, 1, 1])),
    ],
)
def test_unaligned_maps_are_not_averaged(tmp_path, one, other):
    images, captions = run_maps(tmp_path, build_selection("P1", one), build_selection("P2", other))
    assert images == ["selected_P1.nii.gz", "selected_P2.nii.gz"]
    assert list(captions) == ["selected", "masks"]
    assert "no mean map" in captions["selected"]


def test_recordings_without_an_affine_get_no_pictures(tmp_path):
    table = Geometry((9,), np.arange(9))
    assert run_maps(tmp_path, build_selection("P1", table), build_selection("P2", table)) == (
        [],
        {},
    )


def test_anatomy_is_the_mean_share_of_selections(tmp_path):
    labels = np.zeros(SHAPE, np.int16)
    labels.flat[4:6], labels.flat[6] = 1, 2
    for name, volume in ("anatomy", labels), ("a", np.ones(SHAPE, np.int16)):
        nib.Nifti1Image(volume, AFFINE).to_filename(tmp_path / f"{name}.nii")
    (tmp_path / "names.tsv").write_text("number\tname\n1\tgyrus\n2\tsulcus\n")
    regions = RegionSet(
        atlas=tmp_path / "a.nii",
        anatomy=tmp_path / "anatomy.nii",
        anatomy_labels=tmp_path / "names.tsv",
    )
    second, empty_region = build_region([0, 9], [[1, 1], [1, 1]]), build_region([], [[], []])
    selections = [
        build_selection(),
        build_selection("P2", a=second),
        build_selection("P3", a=empty_region),
    ]
    table = build_anatomy_table(selections, [{"a": regions}] * 3)
    assert list(table.anatomy) == ["gyrus", "(unlabelled)", "sulcus"]
    assert list(table.share) == [(3 / 4 + 1 / 2) / 2, 1 / 2 / 2, 1 / 4 / 2]
    assert table.loc[0, ["voxels", "voxels_sd", "n"]].tolist() == pytest.approx([2.5, 0.5**0.5, 2])
