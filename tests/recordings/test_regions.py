from dataclasses import replace
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel.cifti2 import LabelAxis
from nibabel.processing import resample_from_to
from pydantic import ValidationError
from scipy.spatial.transform import Rotation

from lexicortex.errors import InputError
from lexicortex.recordings.geometry import Geometry
from lexicortex.recordings.metadata import read_recording_metadata
from lexicortex.recordings.regions import find_regions, label_channels
from lexicortex.sheets.recordings import Recording
from lexicortex.study.regions import RegionSet
from tests.recordings import file_writers as save
from tests.recordings.file_writers import (
    AFFINE,
    SHAPE,
    make_betas,
    write_betas,
    write_nifti,
    write_tsv,
)

BETAS = make_betas()
GEOMETRY = Geometry(SHAPE, np.flatnonzero(BETAS.mask), AFFINE, "MNI")
ATLAS = np.broadcast_to(np.array([3, 3, 200, 200, 7, 0])[:, None, None], SHAPE)


def get_label_indices(*numbers):
    return np.flatnonzero(np.isin(ATLAS[BETAS.mask], numbers)).tolist()


@pytest.fixture
def find_channels(tmp_path):
    default_settings = {
        "atlas": write_nifti(tmp_path / "atlas.nii", ATLAS, space="mni"),
        "labels": write_tsv(tmp_path / "l.tsv", n=[200, 0, 3, 7], name=["c", "none", "a", "b"]),
    }

    def find_set_regions(geometry=GEOMETRY, **settings):
        regions = find_regions({"set": RegionSet(**default_settings | settings)}, geometry)
        return {name: indices.tolist() for name, indices in regions.channels.items()}, " ".join(
            regions.notes
        )

    return find_set_regions


def test_include_exclude_and_merge_select_labels(find_channels, tmp_path):
    assert find_channels() == (
        {"a": get_label_indices(3), "b": get_label_indices(7), "c": get_label_indices(200)},
        "",
    )
    assert find_channels(labels=None)[0] == {
        "3": get_label_indices(3),
        "7": get_label_indices(7),
        "200": get_label_indices(200),
    }
    assert find_channels(include=["c", 3])[0] == {
        "a": get_label_indices(3),
        "c": get_label_indices(200),
    }
    assert find_channels(exclude="b", merge=True)[0] == {"set": get_label_indices(3, 200)}
    assert find_channels(atlas=write_nifti(tmp_path / "roi.nii", ATLAS == 7), labels=None)[0] == {
        "set": get_label_indices(7)
    }


def test_labels_sheet_defines_regions(find_channels, tmp_path):
    regions, notes = find_channels(
        labels=write_tsv(tmp_path / "x.tsv", n=[3, 9, 200], name=["ac", "gone", "ac"])
    )
    assert regions == {"ac": get_label_indices(3, 200), "gone": []}
    assert "no name were left out: '7'" in notes
    assert "do not occur" in notes


def test_label_lost_on_resampling_shifts_no_name(find_channels, tmp_path):
    fine = np.where(ATLAS == 7, 0, ATLAS).repeat(3, axis=0)
    fine[12] = 7  # between the centres of the recording's voxels
    affine = AFFINE @ [[1 / 3, 0, 0, -1 / 3], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    regions, notes = find_channels(
        atlas=write_nifti(tmp_path / "fine.nii", *save.flip_first_axis(fine, affine), "mni")
    )
    assert regions == {"a": get_label_indices(3), "b": [], "c": get_label_indices(200)}
    assert "lost on resampling: 'b'" in notes


@given(st.integers(0, 999))
def test_resampling_matches_scipy_on_oblique_grids(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    affine = np.eye(4)
    affine[:3, :3] = Rotation.random(rng=rng).as_matrix() * rng.uniform(2, 4, 3)
    affine[:3, 3] = -affine[:3, :3] @ [8, 8, 8]
    file = write_nifti(
        tmp_path_factory.mktemp("atlas") / "a.nii", rng.integers(1, 9, (17,) * 3), affine
    )
    names, labels = label_channels(file, None, GEOMETRY)
    expected = resample_from_to(nib.load(file), (SHAPE, AFFINE), order=0).get_fdata()[BETAS.mask]
    # Points within a thousandth of a voxel of a boundary may round to either voxel.
    assert np.mean(np.array(names, int)[labels] != expected) < 0.05


def test_points_midway_between_voxels_do_not_depend_on_a_flip(find_channels, tmp_path):
    shifted_affine = AFFINE + np.outer([1, 0, 0, 0], [0, 0, 0, 1.5])
    expected = find_channels(atlas=write_nifti(tmp_path / "a.nii", ATLAS, shifted_affine))[0]
    assert (
        expected
        == find_channels(
            atlas=write_nifti(tmp_path / "b.nii", *save.flip_first_axis(ATLAS, shifted_affine))
        )[0]
    )


@pytest.mark.parametrize(
    ("top", "count"),
    [(4, lambda n: 4), ("50%", lambda n: -(-n // 2)), (0.01, lambda n: 1), (999, lambda n: n)],
)
def test_a_localizer_keeps_each_labels_highest_voxels(find_channels, tmp_path, top, count):
    contrast = -np.abs(BETAS.volumes[..., 0])
    contrast[0, 0], contrast[2, 1], contrast[4] = np.nan, 0, np.nan
    file = write_nifti(tmp_path / "t.nii", *save.flip_first_axis(contrast))
    values, expected = contrast[BETAS.mask], {"b": []}
    for name, number in ("a", 3), ("c", 200):
        ranked = sorted(
            (index for index in get_label_indices(number) if values[index] < 0),
            key=lambda index: -values[index],
        )
        expected[name] = sorted(ranked[: count(len(ranked))])
    regions, notes = find_channels(localizer=file, top=top)
    assert regions == expected
    assert "has no values in 'b'" in notes
    merged = find_channels(localizer=file, top=top, merge=True)[0]
    assert merged == {"set": sorted(expected["a"] + expected["c"])}


@pytest.mark.parametrize(
    ("header", "stated", "recorded", "outcome"),
    [
        ("mni", None, "Talairach", "error"),
        ("mni", None, "native", "error"),
        ("aligned", "MNI", "Talairach", "error"),
        ("mni", "TLRC", "Talairach", "accepted"),
        ("scanner", "MNI152NLin2009cAsym", "MNI", "accepted"),
        ("aligned", None, "Talairach", "note"),
        ("mni", None, None, "note"),
        ("scanner", None, "native", "note"),
        ("scanner", None, "MNI", "note"),
        ("talairach", None, "MNI", "note"),
        ("talairach", None, "Talairach", "note"),
    ],
)
def test_atlas_space_is_checked_against_recordings(
    find_channels, tmp_path, header, stated, recorded, outcome
):
    settings = {"atlas": write_nifti(tmp_path / "a.nii", ATLAS, space=header), "space": stated}
    geometry = replace(GEOMETRY, space=recorded)
    if outcome == "error":
        with pytest.raises(InputError, match=f"MNI space, but the recordings are in {recorded}"):
            find_channels(geometry, **settings)
    else:
        assert ("assumed to be aligned" in find_channels(geometry, **settings)[1]) == (
            outcome == "note"
        )


@pytest.mark.parametrize("code", ["scanner", "talairach", "aligned"])
def test_atlas_with_mni_extent_is_refused_on_native_recordings(find_channels, tmp_path, code):
    affine = np.array([[-6, 0, 0, 90], [0, 6, 0, -126], [0, 0, 6, -72], [0, 0, 0, 1.0]])
    atlas = write_nifti(tmp_path / "ants.nii", np.full((31, 37, 31), 3), affine, code)
    assert find_channels(atlas=atlas)[0]["a"]
    with pytest.raises(InputError, match="MNI space, but the recordings are in native"):
        find_channels(replace(GEOMETRY, space="native"), atlas=atlas)


def test_invalid_region_inputs_are_rejected(find_channels, tmp_path):
    native = write_nifti(tmp_path / "native.nii", ATLAS, save.OBLIQUE_AFFINE, "scanner")
    for settings, message in [
        ({"include": "A"}, "set.include: .* no label 'A'. Did you mean 'a'"),
        ({"exclude": ["a", "b", "c"]}, "leaves no label"),
        (
            {"atlas": write_nifti(tmp_path / "smooth.nii", ATLAS / 2)},
            "whole numbers, but this has 1.5",
        ),
        ({"atlas": write_nifti(tmp_path / "4d.nii", BETAS.volumes)}, "22 volumes"),
        ({"atlas": write_nifti(tmp_path / "zero.nii", ATLAS * 0)}, "0 everywhere"),
        ({"labels": write_tsv(tmp_path / "x.tsv", n=[1], name=["a"])}, "names none of the values"),
        ({"anatomy": native}, "native.nii is in native space"),
        ({"localizer": native, "top": 3}, "native.nii is in native space"),
    ]:
        with pytest.raises(InputError, match=message):
            find_channels(**settings)
    with pytest.raises(InputError, match=r"regions\.x and regions\.y both have .*'3'"):
        find_regions(dict.fromkeys("xy", RegionSet(atlas=tmp_path / "atlas.nii")), GEOMETRY)


@pytest.mark.parametrize(
    ("file_format", "message"),
    [
        ("tables", "tables have no spatial coordinates"),
        ("matlab-struct", "'reference'"),
        ("gifti", "Project"),
    ],
)
def test_an_atlas_needs_recordings_with_voxels(find_channels, tmp_path, file_format, message):
    geometry = read_recording_metadata(
        [Recording(**row) for row in write_betas(file_format, tmp_path, BETAS)]
    ).geometry
    with pytest.raises(InputError, match=message):
        find_channels(geometry)


@pytest.mark.parametrize("file_format", ["gifti", "cifti"])
def test_label_files_on_surfaces(find_channels, tmp_path, file_format):
    geometry = read_recording_metadata(
        [Recording(**row) for row in write_betas(file_format, tmp_path, BETAS)]
    ).geometry
    names, flat = {0: "???", 3: "a", 7: "b", 200: "c"}, ATLAS.ravel()
    maps = LabelAxis(["atlas"], [{key: (name, (0, 0, 0, 1)) for key, name in names.items()}])
    models = save.make_hemisphere_axis(*np.split(flat > 0, 2))
    both = save.write_cifti(tmp_path / "a.dlabel.nii", [flat[flat > 0]], models, maps)
    assert find_channels(geometry, atlas=both, labels=None) == find_channels()
    right = save.write_gifti(tmp_path / "a.label.gii", [flat[60:]], "CortexRight", names)
    on_right = [index for index in get_label_indices(200) if geometry.index[index] >= 60]
    assert find_channels(geometry, atlas=right, labels=None)[0] == {
        "a": [],
        "b": get_label_indices(7),
        "c": on_right,
    }
    for values, structure in (flat[61:], "CortexRight"), (flat[60:], None):
        with pytest.raises(InputError, match="must share a mesh, and name the hemisphere"):
            find_channels(
                geometry,
                atlas=save.write_gifti(tmp_path / "b.label.gii", [values], structure, names),
            )


def test_for_participant_substitutes_id_in_paths():
    settings = RegionSet(atlas="{participant}/{x}.nii", localizer="t_{participant}.nii", top="10%")
    resolved = settings.resolve_for_participant("01")
    assert (resolved.atlas, resolved.localizer, resolved.top) == (
        Path("01/{x}.nii"),
        Path("t_01.nii"),
        "10%",
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"include": "a", "exclude": "b"},
        {"top": 5},
        {"localizer": "t.nii"},
        {"anatomy_labels": "l.tsv"},
        *({"localizer": "t.nii", "top": top} for top in (0, 1.5, "120%", "most")),
    ],
)
def test_invalid_region_settings_are_rejected(settings):
    with pytest.raises(ValidationError):
        RegionSet(atlas="a.nii", **settings)


def test_the_language_parcels_on_a_real_grid(data):
    mask, parcels = nib.load(data / "localizer/mask.nii.gz"), data / "atlases/language_parcels"
    geometry = Geometry(mask.shape, np.arange(np.prod(mask.shape)), mask.affine)
    settings = RegionSet(atlas=f"{parcels}.nii.gz", labels=f"{parcels}.csv")
    regions = find_regions({"language": settings}, geometry).channels
    assert len(regions) == 12
    for name, indices in regions.items():
        voxels = np.transpose(np.unravel_index(indices, mask.shape))
        x = nib.affines.apply_affine(mask.affine, voxels)[:, 0]
        assert set(np.sign(x)) == {-1 if name.startswith("LH") else 1}


def test_labels_that_count_from_zero_do_not_shift_the_names(find_channels, tmp_path):
    atlas = write_nifti(tmp_path / "a.nii", np.searchsorted([0, 3, 7, 200], ATLAS))
    shifted = write_tsv(tmp_path / "fsl.tsv", index=[0, 1, 2], name=["Frontal Pole", "b", "c"])
    with pytest.raises(InputError, match=r"counts from 0 .* go up to 3"):
        find_channels(atlas=atlas, labels=shifted)
    partial = write_tsv(tmp_path / "some.tsv", index=[0, 1, 2], name=["Background", "a", "b"])
    assert find_channels(atlas=atlas, labels=partial)[0] == {
        "a": get_label_indices(3),
        "b": get_label_indices(7),
    }
