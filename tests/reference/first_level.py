"""First-level models as nilearn builds and fits them."""

import warnings

import numpy as np
import pandas as pd
from nilearn.glm import compute_contrast
from nilearn.glm.first_level import make_first_level_design_matrix, run_glm

DRIFTS = {
    "cosine": {"drift_model": "cosine", "high_pass": 0.01},
    "cubic": {"drift_model": "polynomial", "drift_order": 3},
}


def build_design_matrix(
    onsets, durations, labels, times, hrf="spm", drift="cosine", confounds=None
):
    events = pd.DataFrame({"onset": onsets, "duration": durations, "trial_type": labels})
    with warnings.catch_warnings(action="ignore"):
        return make_first_level_design_matrix(
            times, events, hrf, add_regs=confounds, **DRIFTS[drift]
        )


def contrast(design, values, weights):
    """The effect and t of weights on the design's named columns."""
    labels, results = run_glm(np.asarray(values, float), design.to_numpy(), noise_model="ols")
    found = compute_contrast(labels, results, [weights.get(name, 0) for name in design], "t")
    return found.effect_size(), found.stat()
