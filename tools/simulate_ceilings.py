"""Noise ceilings of simulated participants, compared with the score of their noiseless signal.

`python -m tools.simulate_ceilings` prints the table in docs/metrics.md.
"""

from typing import Any

import numpy as np
import pandas as pd

from lexicortex import noise_ceilings
from lexicortex.constants import METRICS
from lexicortex.cross_validation.splits import make_folds
from lexicortex.cross_validation.voxel_selection import compute_voxel_stability
from lexicortex.simulate.betas import Effect, simulate_patterns
from lexicortex.simulate.sampling import SmoothNoise
from tests.reference.metrics import score_noiseless_signal

SHAPE = (6, 6, 6)


def simulate_ceilings(
    dimensions: int,
    strength: float,
    repeats: int = 4,
    voxels: int | None = None,
    participant_count: int = 8,
    stimulus_count: int = 120,
    seed: int = 0,
) -> pd.DataFrame:
    """Return each metric's mean ceiling by source, and the `noiseless` score of the true signal."""
    rng = np.random.default_rng(seed)
    effect = Effect(
        "m", rng.normal(size=(stimulus_count, dimensions)), np.ones(SHAPE, bool), strength
    )
    noise, all_indices = SmoothNoise(SHAPE, 1.0), np.arange(stimulus_count)
    folds = make_folds(list(map(str, all_indices)), all_indices, "kfold", 10, [], 0)
    responses, noiseless_scores = {}, []
    for participant in range(participant_count):
        signal = (
            simulate_patterns(effect, noise, rng)
            if strength
            else np.zeros((stimulus_count, np.prod(SHAPE)))
        )
        volumes = np.concatenate(
            [block for _, block in noise.iter_blocks(stimulus_count * repeats, rng)]
        )
        responses[participant] = trials = signal[:, None] + volumes.reshape(
            stimulus_count, repeats, -1
        )
        if strength:
            stability = compute_voxel_stability(
                trials, ~np.isnan(trials[..., 0]), np.arange(trials.shape[2]), folds, bool(voxels)
            )
            voxel_indices, voxel_mask = stability.select_region(np.arange(trials.shape[2]), voxels)
            noiseless_scores.append(
                score_noiseless_signal(
                    signal[:, voxel_indices],
                    stability.patterns[:, voxel_indices],
                    folds,
                    voxel_mask,
                )
            )
    table = noise_ceilings(responses, split="kfold", voxels=voxels or "all", metrics=METRICS)
    means = table.pivot_table("ceiling", "metric", "source")
    return means.assign(noiseless=pd.DataFrame(noiseless_scores).mean())


CASES: list[dict[str, Any]] = [
    {"dimensions": 2, "strength": 0.07, "repeats": 6, "stimulus_count": 60},
    {"dimensions": 20, "strength": 0.12, "repeats": 2, "stimulus_count": 180},
    {"dimensions": 100, "strength": 0.08, "repeats": 3, "stimulus_count": 240},
    {"dimensions": 5, "strength": 0.3, "repeats": 2, "stimulus_count": 40},
    {"dimensions": 30, "strength": 0.15, "repeats": 5, "stimulus_count": 160, "voxels": 80},
    {"dimensions": 6, "strength": 0.2, "repeats": 3, "stimulus_count": 90, "voxels": 30},
]
"""None of these designs was used to develop the estimator."""

if __name__ == "__main__":
    for case in CASES:
        studies = pd.concat([simulate_ceilings(**case, seed=seed) for seed in range(100, 105)])
        print(case, studies.groupby("metric").mean().round(2).T, sep="\n")
