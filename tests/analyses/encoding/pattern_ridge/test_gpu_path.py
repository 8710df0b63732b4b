"""The GPU code path, run on the CPU, and on a GPU if one is available."""

import numpy as np
import pytest
import torch

from lexicortex import compute, encode
from tests.analyses.encoding.cases import draw_sentences


def compute_scores(split, device="cpu"):
    rng = np.random.default_rng(0)
    models = {
        f"m{feature_count}": rng.normal(size=(60, feature_count)) for feature_count in (3, 30, 300)
    }
    participants = {f"v{voxels}": rng.normal(size=(60, voxels)) for voxels in (10, 100)}
    settings = {
        "texts": draw_sentences(rng, 60, 400),
        "split": split,
        "semipartial": {"s": list(models)},
    }
    table = encode(models, participants, permutations=23, device=device, **settings)
    return table[["score", "chance", "p"]].to_numpy()


@pytest.mark.parametrize("budget_bytes", [2**20, 2**30], ids=["1 MiB", "1 GiB"])
@pytest.mark.parametrize("split", ["word-disjoint", "kfold"])
def test_gpu_batch_sizes_do_not_change_scores(monkeypatch, split, budget_bytes):
    expected, queried_devices = compute_scores(split), []
    monkeypatch.setattr(compute, "is_gpu", lambda device: True)
    monkeypatch.setattr(
        compute,
        "_get_gpu_memory_budget",
        lambda device: queried_devices.append(device) or budget_bytes,
    )
    # A tensor created without an explicit device gets the wrong one, as it would with a GPU.
    with torch.device("meta"):
        actual = compute_scores(split)
    assert queried_devices
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-12)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("split", ["word-disjoint", "kfold"])
def test_gpu_scores_match_cpu_scores(split):
    np.testing.assert_allclose(
        compute_scores(split, "cuda"), compute_scores(split), rtol=0, atol=1e-4
    )
