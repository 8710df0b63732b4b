import pytest

from lexicortex.tables import read_table
from tests.workflow.running import run_snakemake


@pytest.mark.slow
def test_simulated_effect_is_detected_only_in_its_parcel(tmp_path, data):
    parcels = {
        "atlas": str(data / "atlases" / "language_parcels.nii.gz"),
        "labels": str(data / "atlases" / "language_parcels.csv"),
    }
    signal = {"model": "bow", "regions": "LH_AngG", "strength": 0.3, **parcels}
    rois = {"kind": "encoding", "regions": "language", "voxels": 20, "penalties": [100, 10_000]}
    study = {
        "name": "s",
        "stimuli": str(data / "krns" / "stimuli.tsv"),
        "simulate": {"participants": 4, "repeats": 3, "voxel_size": 4, "signal": signal},
        "models": {
            "bow": {"kind": "bow", "vectors": str(data / "vectors" / "english_300d.txt.gz")}
        },
        "regions": {"language": parcels},
        "analyses": {"rois": rois | {"permutations": 40}},
    }
    run_snakemake(tmp_path, study, "results/s/rois/tests.tsv")

    tests = read_table(tmp_path / "results/s/rois/tests.tsv").set_index("region")
    assert len(tests) == 12
    assert set(tests.test) == {"permutation"}
    assert list(tests.index[tests.q <= 0.05]) == ["LH_AngG"]
    # Without the pooled null, 40 permutations could give one region in 12 no q under 12 / 41.
    assert tests.q["LH_AngG"] == pytest.approx(12 / (12 * 40 + 1), rel=0.1)
    assert abs(tests.effect.drop("LH_AngG").mean()) < 0.01
