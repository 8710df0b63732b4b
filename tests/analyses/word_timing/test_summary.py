"""The tables and tests, on synthetic decoding results with known answers."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr, ttest_1samp, ttest_rel

from lexicortex.analyses.word_timing.confusions import compute_confusions
from lexicortex.analyses.word_timing.results import Decoded, Subject
from lexicortex.analyses.word_timing.summary import summarise
from lexicortex.metrics.geometry import normalize_gram_matrix
from lexicortex.report.findings import list_findings

WORD_COUNT = 60
WORDS = [f"w{'o' * (i % 5)}{i:02d}" for i in range(WORD_COUNT)]
VECTORS = np.random.default_rng(0).standard_normal((WORD_COUNT, 4))
UNIT_VECTORS = VECTORS / np.linalg.norm(VECTORS, axis=1)[:, None]
VECTORS_BY_WORD = dict(zip(WORDS, VECTORS, strict=True))


def build_subject(seed, condition="all", name=None, error_offset=0, cooccurrences=None, tr=0.5):
    rng = np.random.default_rng(seed)
    decoded = {}
    for factor in 1, 2:
        errors = rng.uniform(0.2, 0.4, (2, WORD_COUNT, WORD_COUNT)) + error_offset
        errors[:, range(WORD_COUNT), range(WORD_COUNT)] = np.nan
        pairwise, r2, ratio = (rng.uniform(0.6, 0.9, shape) for shape in ((2, 3), (2, 3), 3))
        train, maps = np.array([[0, 1], [0, 2], [1, 2]]), np.ones((2, 2, 5))
        counts = np.full(3, WORD_COUNT)
        decoded[factor] = Decoded(
            train,
            counts,
            pairwise,
            r2,
            1 + ratio,
            counts,
            np.full(3, 1.5),
            errors,
            *maps,
            np.ones((3, 2)),
            np.tile(r2.mean(axis=1, keepdims=True), WORD_COUNT),
        )
    cooccurrences = np.eye(WORD_COUNT) if cooccurrences is None else cooccurrences
    occurrences = np.arange(WORD_COUNT) + 1.0
    name = name or f"P{seed}"
    return Subject(name, condition, tr, list("abc"), WORDS, occurrences, cooccurrences, decoded)


@pytest.fixture(scope="module")
def two_condition_results():
    """Three participants at 3T, two of them also at 7T."""
    labels = [("3T", "A"), ("7T", "A"), ("3T", "B"), ("3T", "C"), ("7T", "C")]
    subjects = [build_subject(seed, *pair) for seed, pair in enumerate(labels)]
    return subjects, summarise(subjects, VECTORS_BY_WORD, permutations=20, group_test="t-test")


def test_t_tests_pair_participants_and_conditions(two_condition_results):
    subjects, tables = two_condition_results
    fast, slow = (np.array([s.decoded[k].pairwise.mean(1) for s in subjects]).T for k in (1, 2))
    for query, expected in {
        "family == 'timing' and tr == 0.5": ttest_rel(fast[1], fast[0]),
        "family == 'tr' and metric == 'pairwise'": ttest_rel(slow[1], fast[1]),
        "family == 'chance' and model == 'static' and tr == 1": ttest_1samp(
            slow[0], 0.5, alternative="greater"
        ),
    }.items():
        [row] = tables.tests.query(query).itertuples()
        assert (row.n, row.statistic, row.p) == pytest.approx((5, *expected))
    [row] = tables.tests.query("versus == 'dynamic in 3T' and metric == 'pairwise'").itertuples()
    assert (row.condition, row.n, row.test, np.isnan(row.p)) == ("7T", 2, "none", True)
    assert row.effect == pytest.approx(fast[1, [1, 4]].mean() - fast[1, [0, 3]].mean())


def test_default_tests_count_each_participant_once(two_condition_results):
    tests = summarise(two_condition_results[0], permutations=0).tests
    change = np.array(
        [
            np.diff(participant.fastest.pairwise.mean(axis=1))[0]
            for participant in two_condition_results[0]
        ]
    )
    expected = ttest_1samp([change[:2].mean(), change[2], change[3:].mean()], 0)
    [row] = tests.query("family == 'timing' and tr == 0.5").itertuples()
    assert (row.test, row.n, row.statistic) == ("crossed-t", 3, pytest.approx(expected.statistic))
    assert row.p == pytest.approx(expected.pvalue, abs=0.01)


def test_chance_test_generalises_over_words():
    """All participants have the same word accuracies, whose mean is within its error of chance."""
    by_word = 0.2 * (VECTORS[:, :1] - VECTORS[:, 0].mean())
    subjects = [build_subject(seed, error_offset=0.18 + by_word) for seed in range(8)]
    for participant in subjects:
        participant.fastest.pairwise[:] = participant.fastest.by_word.mean(axis=1, keepdims=True)
    crossed, fixed = (
        summarise(subjects, permutations=0, group_test=test).tests.p[0]
        for test in ("crossed-t", "t-test")
    )
    expected = ttest_1samp(0.02 - by_word.ravel(), 0, alternative="greater").pvalue
    assert crossed == pytest.approx(expected, abs=0.02)
    assert fixed < 1e-6


def test_marginal_confusions_are_descriptive_by_default():
    cooccurrences = np.maximum(UNIT_VECTORS @ UNIT_VECTORS.T, 0) ** 3
    subjects = [build_subject(0, error_offset=0.3 * cooccurrences, cooccurrences=cooccurrences)]
    default, published = (
        summarise(subjects, VECTORS_BY_WORD, **settings).tests.query("family == 'confusion'")
        for settings in ({}, {"confusion_test": "published"})
    )
    assert default.effect.tolist() == published.effect.tolist()
    assert default.p.isna().all()
    assert [list_findings(tests)[0].significant for tests in (default, published)] == [False, True]


def test_the_f_ratio_is_tested_only_as_published(two_condition_results):
    ratio = np.array([s.fastest.f_ratio.mean() for s in two_condition_results[0]])
    ratio_tests = two_condition_results[1].tests.query("metric == 'f_ratio'")
    assert ratio_tests.p.isna().all()
    assert ratio_tests.effect.iloc[0] == pytest.approx(ratio.mean() - 1.5)
    tests = summarise(
        two_condition_results[0], permutations=0, ratio_chance=1, group_test="t-test"
    ).tests
    row = tests[tests.family == "f-ratio"].iloc[0]
    assert [row.statistic, row.p] == pytest.approx(ttest_1samp(ratio, 1, alternative="greater"))


def test_fits_are_compared_only_where_one_predicts(two_condition_results):
    assert two_condition_results[1].tests.query("family == 'fit'").p.notna().all()
    subjects = [build_subject(seed) for seed in range(3)]
    for subject in subjects:
        subject.fastest.r2[:] -= [[1], [2]]
    tests = summarise(subjects, permutations=0).tests.query("family == 'fit'")
    assert tests.test.tolist() == ["none", "crossed-t"]


def test_word_tables_match_reference(two_condition_results):
    subjects, tables = two_condition_results
    accuracy = np.array([1 - np.nanmean(s.fastest.errors, axis=2) for s in subjects])
    static, dynamic = accuracy.mean(axis=0)
    assert tables.best_static.word.tolist() == [WORDS[i] for i in np.argsort(-static)[:50]]
    np.testing.assert_allclose(tables.best_dynamic.dynamic, np.sort(dynamic)[::-1][:50])
    change = accuracy[[1, 4], 1].mean(axis=0) - accuracy[[0, 3], 1].mean(axis=0)
    np.testing.assert_allclose(tables.conditions.difference, np.sort(change)[::-1])

    occurrence_tests = tables.tests[tables.tests.family == "occurrences"]
    assert occurrence_tests.condition.tolist() == ["all", "all", "all", "3T", "7T", "7T − 3T"]
    for row, values in (1, dynamic), (5, change):
        expected = pearsonr(np.arange(WORD_COUNT - 7), values[:-7])
        assert occurrence_tests.iloc[row][["effect", "p"]].tolist() == pytest.approx(list(expected))


def test_one_participant_is_described_and_not_tested():
    tables = summarise([build_subject(0)], permutations=0)
    untested = tables.tests[tables.tests.family != "occurrences"]
    assert untested.p.isna().all()
    assert (untested.note != "").all()
    assert tables.scores.score.notna().all()
    assert tables.conditions.empty


def test_conditions_may_differ_in_tr():
    subjects = [build_subject(s, c, f"P{s % 3}", tr=tr) for s, (c, tr) in enumerate(CONDITION_TRS)]
    tests = summarise(subjects, permutations=0).tests
    assert tests.query("family == 'timing'").tr.isna().all()
    between = tests.query("family == 'condition' and metric == 'pairwise'")
    assert set(between[["test", "n", "tr"]].itertuples(False)) == {("crossed-t", 3, 2)}


CONDITION_TRS = [("fast", 0.5)] * 3 + [("slow", 2)] * 3


def compute_semantic_tests(subject, vectors=VECTORS_BY_WORD):
    """Return the marginal and the partial test of the dynamic model."""
    tests = compute_confusions([subject], vectors).compute_tests(40, 0, "published")
    return [test for test in tests if (test.model, test.versus) == ("dynamic", "semantics")]


def test_confusions_correlate_with_simulated_similarity():
    subject = build_subject(0, error_offset=0.05 * UNIT_VECTORS @ UNIT_VECTORS.T)
    marginal, partial = compute_semantic_tests(subject)
    errors, above = subject.fastest.errors[1], np.triu_indices(WORD_COUNT, 1)
    assert marginal.effect == pytest.approx(
        pearsonr((UNIT_VECTORS @ UNIT_VECTORS.T)[above], (errors + errors.T)[above]).statistic
    )
    assert marginal.p == partial.p == 1 / 41
    assert (
        compute_semantic_tests(subject, dict(list(VECTORS_BY_WORD.items())[10:]))[0].n
        == WORD_COUNT - 10
    )
    table = compute_confusions([subject], VECTORS_BY_WORD).to_table()
    assert pd.Series.corr(table.semantics, table.dynamic) == pytest.approx(marginal.effect)


def test_cooccurrence_confounds_only_marginal_correlation():
    cooccurrences = np.maximum(UNIT_VECTORS @ UNIT_VECTORS.T, 0) ** 3
    marginal, partial = compute_semantic_tests(
        build_subject(0, error_offset=0.3 * cooccurrences, cooccurrences=cooccurrences)
    )
    assert marginal.effect > 0.5
    assert abs(partial.effect) < 0.06


def test_permutation_test_is_calibrated_for_dependent_pairs():
    p = []
    for seed in range(30):
        difficulty = np.random.default_rng([1, seed]).uniform(0, 0.3, (WORD_COUNT, 1))
        tests = compute_confusions(
            [build_subject(seed, error_offset=difficulty)], None
        ).compute_tests(19, seed, "published")
        p += [test.p for test in tests if test.model == "dynamic"]
    assert np.mean(np.array(p) <= 0.05) < 0.12


def test_partial_test_is_calibrated_for_similar_cooccurring_words():
    """Errors and vectors depend independently on the sentence, which a permutation test misses."""
    sentence, p = np.arange(WORD_COUNT) // 4, []
    for seed in range(40):
        rng = np.random.default_rng([2, seed])
        counts = np.eye(15)[sentence].T
        isolated_counts = np.eye(WORD_COUNT) * (0 if seed % 2 else 0.3)  # never apart, or seldom
        difficulty = rng.uniform(0, 0.5, (15, 15))[np.ix_(sentence, sentence)]
        subject = build_subject(
            seed, error_offset=difficulty, cooccurrences=counts.T @ counts + isolated_counts
        )
        vectors = rng.standard_normal((15, 4))[sentence] + 0.3 * VECTORS
        partial = compute_semantic_tests(subject, dict(zip(WORDS, vectors, strict=True)))[1]
        assert partial.n == (15 if seed % 2 else WORD_COUNT)
        p.append(partial.p)
    assert np.mean(np.array(p) <= 0.05) <= 0.1


def test_partial_test_requires_separable_words_and_errors():
    perfect = build_subject(0)
    perfect.fastest.errors[:] *= 0.005
    assert [test.test for test in compute_semantic_tests(perfect)] == ["permutation", "none"]
    counts = np.eye(4)[np.arange(WORD_COUNT) % 4].T
    marginal, partial = compute_semantic_tests(build_subject(0, cooccurrences=counts.T @ counts))
    assert (marginal.test, partial.test, partial.n) == ("permutation", "none", 4)


def test_partial_correlation_removes_function_word_leakage():
    """Words of a class come with its function word, whose pattern leaks into their estimates."""
    rng, kind = np.random.default_rng(0), np.arange(WORD_COUNT) % 4
    counts = np.zeros((200, WORD_COUNT))
    for row, word in zip(counts, rng.integers(4, WORD_COUNT, 200), strict=True):
        row[[word, rng.integers(4, WORD_COUNT)]] = 1
        row[kind[word]] = rng.integers(1, 3)
    products = counts.T @ counts
    leakage = np.linalg.solve(
        products + 20 * products.diagonal().mean() * np.eye(WORD_COUNT), products
    )
    subject = build_subject(0, cooccurrences=products)
    subject.fastest.errors[:] = 0.1 * subject.fastest.errors + 0.5 * normalize_gram_matrix(
        leakage @ leakage.T
    )
    vectors = np.eye(4)[kind] + 0.2 * VECTORS
    marginal, partial = compute_semantic_tests(subject, dict(zip(WORDS, vectors, strict=True)))
    assert marginal.effect > 0.4
    assert abs(partial.effect) < 0.05
