import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from lexicortex import encode
from lexicortex.sheets.matrix import read_matrix
from lexicortex.tables import read_table

rng = np.random.default_rng(0)
FEATURES, RESPONSES = rng.normal(size=(12, 4)), rng.normal(size=(12, 9))


def test_mitchell_trials_match_expected_scores(data):
    directory = data / "mitchell2008"
    trials = read_matrix(directory / "P1_trials.tsv.gz")
    nouns = sorted(set(trials.ids))
    responses = np.array([trials.values[np.array(trials.ids) == noun] for noun in nouns])
    tables = {
        name: read_matrix(directory / f"{name}.csv") for name in ("verbs", "glove", "word2vec")
    }
    models = {name: t.values[[t.ids.index(noun) for noun in nouns]] for name, t in tables.items()}
    scores = encode(models, responses, voxels=50, semipartial={"s": list(models)}, permutations=0)
    expected = read_table(directory / "expected_trials.tsv").sort_values("metric", kind="stable")
    np.testing.assert_allclose(scores.score, expected.score, atol=1e-5)


def test_voxel_with_nan_is_excluded():
    responses = np.column_stack([RESPONSES, rng.normal(size=12)])
    responses[3, -1] = np.nan
    assert encode(FEATURES, responses, permutations=5).equals(
        encode(FEATURES, RESPONSES, permutations=5)
    )


def test_missing_group_label_is_singleton_group():
    labels = ["a", "a", "b", "b", *[None] * 8]
    expected = encode(FEATURES, RESPONSES, groups=[label or "" for label in labels], permutations=5)
    for dtype in "string", "category":
        assert encode(
            FEATURES, RESPONSES, groups=pd.Series(labels, dtype=dtype), permutations=5
        ).equals(expected)


def test_groups_without_permutations_give_no_p():
    assert encode(FEATURES, RESPONSES, groups=list("abbcccdddeee"), permutations=5).p.isna().all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"responses": RESPONSES[1:]}, "has 12, .* has 11"),
        ({"features": FEATURES[:, 0]}, "stimulus × feature"),
        ({"features": FEATURES * np.nan}, "finite"),
        ({"responses": RESPONSES[:, :2]}, "under 3"),
        ({"responses": np.where(np.arange(12)[:, None] == 5, np.nan, RESPONSES)}, r"rows \[5\]"),
        ({"voxels": 5}, "needs repeats"),
        ({"penalties": [0, 1]}, "positive"),
        ({"penalties": 100}, "a list"),
        ({"voxels": "most"}, "voxels must be"),
        ({"device": "gpu"}, "device must be"),
        ({"split": "k-fold"}, "split must be"),
        ({"semipartial": {"s": ["model", "modle"]}}, "Did you mean 'model'"),
    ],
)
def test_invalid_argument_is_named_in_error(arguments, message):
    with pytest.raises(ValueError, match=message):
        encode(**{"features": FEATURES, "responses": RESPONSES, **arguments})


def test_api_imports_no_workflow_or_file_library():
    code = "import sys; from lexicortex import encode; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"snakemake", "pydantic", "nibabel", "nilearn", "h5py"} & set(module_names)
