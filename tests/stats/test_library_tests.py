"""The wrappers around statsmodels, against SciPy."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from lexicortex.analyses.unit_tuning.tuning import TuningCurves
from lexicortex.stats.one_sample import run_t_test
from lexicortex.stats.table import compute_q_values


def test_q_values_keep_the_shape_and_skip_nan():
    p = np.random.default_rng(0).uniform(size=(6, 5)) ** 3
    p[2] = np.nan
    q, is_tested = compute_q_values(p), ~np.isnan(p)
    assert_allclose(q[is_tested], stats.false_discovery_control(p[is_tested]))
    assert np.isnan(q[2]).all()
    assert compute_q_values(np.zeros(0)).shape == (0,)


@pytest.mark.parametrize("shape", [(7,), (7, 0), (7, 1), (2, 5), (7, 3, 2)])
@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
def test_t_test_matches_scipy(shape, alternative):
    values = np.random.default_rng(0).normal(0.5, size=shape).astype(np.float32)
    values.flat[8:9] = np.nan
    expected = stats.ttest_1samp(values.astype(float), 0, alternative=alternative)
    assert_allclose(run_t_test(values, alternative == "two-sided"), tuple(expected), strict=True)


@pytest.mark.parametrize(
    ("samples", "expected"),
    [
        ([[1, 2, 4], [5], [3, 7]], stats.f_oneway([1, 2, 4], [5], [3, 7]).pvalue),
        ([[1, 1], [2, 2]], 0),
        ([[3, 3], [3, 3]], 1),
        ([[1], [2]], np.nan),
        ([[1, 2]], np.nan),
    ],
)
def test_anova_of_summary_statistics(samples, expected):
    summaries = [
        [(len(sample), np.mean(sample), np.var(sample) * len(sample)) for sample in samples]
    ]
    curves = TuningCurves(np.zeros(1), *np.moveaxis(summaries, 2, 0))
    assert_allclose(curves.compute_anova_p_values(np.ones((1, len(samples)), bool)), [expected])


def test_statsmodels_is_not_imported_until_a_test_is_run():
    script = """
import sys
import lexicortex.analyses.unit_tuning.tuning, lexicortex.stats.table, lexicortex.stats.one_sample
print("statsmodels" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
