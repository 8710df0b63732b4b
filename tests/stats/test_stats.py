import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from lexicortex.stats import table
from lexicortex.stats.one_sample import run_signed_rank_test
from lexicortex.stats.permutation import compute_permutation_p, compute_pooled_p


def test_permutation_p_counts_ties_and_is_never_zero():
    null = np.array([[0.1, 0.1, 0.1], [0.3, 0.2, 0.2], [0.5, 0.3, 0.3]])
    p = compute_permutation_p(np.array([0.1 + 0.2, 0.9, np.nan]), null)
    np.testing.assert_equal(p, [3 / 4, 1 / 4, np.nan])


@given(
    seed=st.integers(0, 10**6), permutation_count=st.integers(4, 20), test_count=st.integers(2, 5)
)
def test_pooled_p_matches_reference(seed, permutation_count, test_count):
    values = np.random.default_rng(seed).normal(
        size=(permutation_count + 1, test_count)
    ) * np.arange(1, test_count + 1)
    observed, null = values[0], values[1:]

    def compute_z_score(value, others):
        return (value - others.mean(axis=0)) / others.std(axis=0, ddof=1)

    pool = np.ravel(
        [compute_z_score(null[i], np.delete(null, i, 0)) for i in range(permutation_count)]
    )
    z = compute_z_score(observed, null)
    np.testing.assert_allclose(
        compute_pooled_p(observed, null),
        [z, [(1 + (pool >= v).sum()) / (1 + len(pool)) for v in z]],
    )


@pytest.mark.parametrize("correlation", [0, 0.5, 1], ids="correlation {}".format)
def test_pooling_controls_error_rate_and_detects_one_of_sixteen_regions(correlation):
    rng = np.random.default_rng(0)
    run_count, p_values, family_error_count, detection_count = 2000, [], 0, 0
    for _ in range(run_count):
        values = correlation**0.5 * rng.normal(size=(101, 1)) + (
            1 - correlation
        ) ** 0.5 * rng.normal(size=(101, 16))
        values = values * rng.uniform(0.2, 5, 16) + rng.normal(size=16)
        p = compute_pooled_p(values[0], values[1:])[1]
        p_values.append(p)
        family_error_count += false_discovery_control(p).min() <= 0.05
        values[0, 0] += 8 * values[1:, 0].std()
        detection_count += (
            false_discovery_control(compute_pooled_p(values[0], values[1:])[1])[0] <= 0.05
        )
    assert 0.03 < np.mean(np.array(p_values) <= 0.05) < 0.06
    assert family_error_count / run_count < 0.062
    assert detection_count / run_count > 0.99


def test_constant_null_is_not_pooled():
    null = np.column_stack([np.zeros(20), *np.random.default_rng(0).normal(size=(2, 20))])
    z, p = compute_pooled_p(np.array([0.0, 9, 9]), null)
    assert np.isnan(z[0])
    assert list(p) == [1, 1 / 41, 1 / 41]


def test_signed_rank_matches_published_statistic():
    """Anderson et al. report W = 105 where all 14 participants agree, and W = 79, p = 0.104."""
    assert run_signed_rank_test(np.arange(1.0, 15), two_sided=False)[1:3] == (105, 2.0**-14)
    differences = np.arange(1.0, 15) * np.where(np.isin(np.arange(1, 15), [12, 14]), -1, 1)
    assert run_signed_rank_test(differences, two_sided=True)[1:3] == pytest.approx(
        (79, 0.104), abs=5e-4
    )


def test_q_is_corrected_within_each_family():
    rows = [("a", 0.01), ("b", 0.01), ("a", 0.04), ("a", np.nan), ("a", 0.03)]
    tests = [table.TestRow(family, "r", "rank", "m", "chance", "t", 9, p=p) for family, p in rows]
    np.testing.assert_allclose(table.tabulate_tests(tests).q, [0.03, 0.01, 0.04, np.nan, 0.04])
    assert table.tabulate_tests(tests[3:4]).q.isna().all()
