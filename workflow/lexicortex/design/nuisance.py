"""Build a run's drift and confound terms, and project them out of its data and design."""

import numpy as np
from nilearn.signal import create_cosine_drift

from lexicortex.arrays import Floats, make_batches
from lexicortex.study.first_level import HIGH_PASS, Drift

BATCH_ELEMENT_COUNT = 2**20
"""The approximate number of array elements that are processed in one batch."""


def build_drift_terms(times: Floats, drift: Drift = "cubic") -> Floats:
    """Return shape (volume_count, term_count), including the constant, for volume `times`.

    The terms have the same span as nilearn's drift model of the name `drift`.
    """
    if drift == "cosine":
        return create_cosine_drift(HIGH_PASS, times)
    return np.polynomial.legendre.legvander(np.linspace(-1, 1, len(times)), 3)


def build_nuisance_basis(*terms: Floats) -> Floats:
    """Return an orthonormal basis (volume_count, rank) of the columns of all `terms`."""
    columns = np.hstack(terms)
    norms = np.linalg.norm(columns, axis=0)
    basis, singular_values, _ = np.linalg.svd(columns[:, norms > 0] / norms[norms > 0], False)
    return basis[:, singular_values > 1e-9 * singular_values[0]]


def project_out(basis: Floats, values: Floats) -> Floats:
    """Project `basis` out of `values` (volume_count, column_count), in place and in their dtype."""
    basis = basis.astype(values.dtype)
    weights = basis.T @ values
    for batch in make_batches(values.shape[1], max(BATCH_ELEMENT_COUNT // len(values), 1)):
        values[:, batch] -= basis @ weights[:, batch]
    return values
