import nibabel
import numpy as np
import pandas as pd
import pytest

from lexicortex.plotting.map_files import write_maps
from lexicortex.recordings.maps import read_map
from tests.recordings.file_writers import make_betas, write_and_load_store, write_betas

FILES = {
    "nifti": ["m_r.nii.gz"],
    "afni": ["m_r.nii.gz"],
    "gifti": ["m_r.L.func.gii", "m_r.R.func.gii"],
    "cifti": ["m_r.dscalar.nii"],
    "npy": ["m_r.npy"],
    "tables": ["m_r.tsv"],
}


@pytest.mark.parametrize("kind", FILES)
def test_a_map_reads_back_in_the_recordings_format(tmp_path, kind):
    rows = write_betas(kind, tmp_path / "in", make_betas())
    if kind == "npy":
        del rows[0]["mask"]  # which would place the array in the brain
    geometry = write_and_load_store(tmp_path, *rows).geometry
    values = np.arange(len(geometry.index), dtype=float)
    write_maps(tmp_path / "out" / "m", geometry, {"r": values}, rows[0]["file"])
    files = sorted((tmp_path / "out").iterdir())
    assert [file.name for file in files] == FILES[kind]
    if kind == "tables":
        actual = pd.read_csv(files[0], sep="\t", dtype={"channel": str}, index_col="channel").r
        actual = actual[geometry.names]
    elif kind == "npy":
        actual = np.load(files[0])
    else:
        actual = np.nanmax(
            [read_map(f).sample(geometry.grid, geometry.index) for f in files], axis=0
        )
    np.testing.assert_array_equal(actual, values)
    if kind == "nifti":
        assert np.isfinite(nibabel.load(files[0]).get_fdata()).sum() == len(values)
