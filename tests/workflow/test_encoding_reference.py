"""From images and an atlas to scores, through the workflow and the reference implementation."""

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.image import resample_to_img

from lexicortex.cross_validation.splits import Fold
from lexicortex.tables import read_table
from tests.reference import encoding as reference
from tests.workflow.running import run_snakemake

PARCELS = {"LH_MFG": 3, "LH_AngG": 6}


def make_reference_folds(texts):
    words = [set(text.lower().rstrip(".").split()) - {"the"} for text in texts]
    for test, test_words in enumerate(words):
        is_disjoint = np.array([test_words.isdisjoint(other) for other in words])
        yield Fold(
            np.flatnonzero(is_disjoint), np.setdiff1d(np.flatnonzero(~is_disjoint), test), [test]
        )


def read_region_trials(directory, participant, ids, atlas, label):
    """Return an array of shape (stimulus_count, repeat_count, voxel_count)."""
    mask = nib.load(directory / "mask.nii.gz")
    parcels = resample_to_img(atlas, mask, interpolation="nearest").get_fdata()
    volumes = nib.load(directory / f"{participant}_betas.nii").get_fdata()
    values = volumes[(parcels == label) & (mask.get_fdata() > 0)].T
    trial_stimuli = pd.read_csv(
        directory / f"{participant}_trials.tsv", sep="\t"
    ).stimulus.to_numpy()
    return np.array([values[trial_stimuli == name] for name in ids])


@pytest.mark.slow
def test_regions_semipartials_and_cross_participant_match_reference(tmp_path, data):
    stimuli = pd.read_csv(data / "krns" / "stimuli.tsv", sep="\t")[::10]
    stimuli.to_csv(tmp_path / "stimuli.tsv", sep="\t", index=False)
    atlas = data / "atlases" / "language_parcels.nii.gz"
    parcels = {"atlas": str(atlas), "labels": str(atlas.with_name("language_parcels.csv"))}
    sets = {"all": ["bow", "length", "cross-participant"]}
    settings = {"regions": "language", "voxels": 12, "semipartial": sets, "permutations": 0}
    signal = {"model": "bow", "regions": "LH_AngG", **parcels}
    study = {
        "name": "s",
        "stimuli": "stimuli.tsv",
        "simulate": {"participants": 3, "repeats": [3, 2, 2], "voxel_size": 4, "signal": signal},
        "models": {
            "bow": {"kind": "bow", "vectors": str(data / "vectors" / "english_300d.txt.gz")},
            "length": {"kind": "char-stats"},
        },
        "regions": {"language": parcels | {"include": list(PARCELS)}},
        "analyses": {"rois": {"kind": "encoding", **settings}},
    }
    run_snakemake(tmp_path, study, "results/s/rois/scores.tsv")

    results = tmp_path / "results" / "s"
    scores = read_table(results / "rois" / "stimulus_scores.tsv.gz").query("participant == 'P01'")
    models = {name: np.load(results / "features" / f"{name}.npz")[name] for name in study["models"]}
    folds = list(make_reference_folds(stimuli.text))
    for region, label in PARCELS.items():
        trials, *others = (
            read_region_trials(results / "simulated", participant, stimuli.stimulus, atlas, label)
            for participant in ("P01", "P02", "P03")
        )
        expected = reference.compute_scores(
            models, trials, folds, voxels=12, sets=sets, others=others
        )
        rows = scores[scores.region == region].groupby(["model", "metric"])
        assert rows.groups.keys() == expected.keys()
        for key, values in rows:
            np.testing.assert_allclose(values[["score", "chance"]], expected[key], atol=1e-8)
