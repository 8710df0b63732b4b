"""Voxels and regions that cannot be used, and very wide inputs."""

import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest

from lexicortex import encode
from lexicortex.tables import read_table
from tests.workflow.running import run_snakemake
from tests.workflow.studies import write_study

pytestmark = pytest.mark.slow


def test_unusable_voxels_and_regions_are_reported_and_skipped(tmp_path):
    study, texts, features, responses = write_study(tmp_path, "A", regions="parts")
    betas = responses["A"].copy()
    betas[5, 0] = np.nan
    betas[:, 1:3] = 7
    betas[4, 2] = 8  # constant only where this stimulus is not in training
    images = {"betas": betas.T.reshape(2, 2, 3, 20), "atlas": np.repeat([3.0, 200], [10, 2])}
    images |= {"atlas": images["atlas"].reshape(2, 2, 3), "mask": np.ones((2, 2, 3))}
    for name, values in images.items():
        nib.save(nib.Nifti1Image(values, np.eye(4)), tmp_path / f"{name}.nii")
    (tmp_path / "trials.tsv").write_text("stimulus\n" + "".join(f"s{i}\n" for i in range(20)))
    (tmp_path / "labels.csv").write_text("label,name\n3,large\n200,tiny\n")
    (tmp_path / "r.csv").write_text("participant,file,trials,mask\nA,betas.nii,trials.tsv,mask.nii")
    regions = {"parts": {"atlas": "atlas.nii", "labels": "labels.csv"}}
    output = run_snakemake(tmp_path, study | {"recordings": "r.csv", "regions": regions})

    for reason in "not finite", "constant, in every fold", "constant in the training stimuli":
        assert f"Excluded 1 voxel(s) as {reason}" in output
    assert "Region 'tiny' cannot be scored" in output
    scores, tests = (read_table(tmp_path / f"results/s/enc/{n}.tsv") for n in ("scores", "tests"))
    expected = encode(features, betas[:, 2:10], texts=texts, permutations=0).score.item()
    np.testing.assert_allclose(scores.score, [expected, np.nan], atol=1e-8)
    assert list(tests.test) == ["permutation", "none"]


def test_memory_does_not_scale_with_features_times_voxels():
    code = (
        "import numpy; from lexicortex import encode; "
        "from lexicortex.execution.script import get_peak_memory_mb; "
        "import gc; gc.enable(); before = get_peak_memory_mb(); "
        "encode(*numpy.random.default_rng(0).normal(size=(2, 60, 50_000)), permutations=2); "
        "print(get_peak_memory_mb() - before)"
    )
    # One matrix of weights would take 20,000 MB.
    assert float(subprocess.check_output([sys.executable, "-c", code])) < 1000
