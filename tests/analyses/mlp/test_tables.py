import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics.pairwise import cosine_similarity

from lexicortex.analyses.mlp import neighbours
from lexicortex.analyses.mlp.group_tests import (
    build_anova_tables,
    build_tests_table,
    run_one_way_tests,
    run_scheffe_tests,
)
from lexicortex.analyses.mlp.results import LabelledScores
from lexicortex.analyses.mlp.settings import Mlp
from lexicortex.analyses.mlp.tables import build_scores_table, build_stimulus_table
from lexicortex.analyses.mlp.words import WordQuery, resolve_words
from lexicortex.errors import InputError
from lexicortex.stats.permutation import compute_moments

GROUP_LABELS = {name: index for index, name in enumerate("abcdefghij")}


def simulate_scores(permutation_count=0):
    """Return 7 participants × 3 models, of which `b` is best, and a region with no scores."""
    rng, stimuli, results = np.random.default_rng(0), list("abcdefghij"), []
    for participant in "1234567":
        for model, mean_effect in ("a", 0), ("b", 1), ("c", 0.1):
            scores = rng.normal(size=(2, 10, 2)) * [1, 0.1] + [mean_effect, 0]
            null, epochs = (
                compute_moments(rng.normal(size=(permutation_count, 2, 10))),
                np.ones(10, int),
            )
            results.append(LabelledScores(participant, "all", model, stimuli, scores, epochs, null))
            unscored = scores * np.nan, epochs[:0], null[:0]
            results.append(LabelledScores(participant, "tiny", model, stimuli, *unscored))
    return results


def test_scheffe_and_anova_match_nist_example():
    """NIST/SEMATECH e-Handbook of Statistical Methods, section 7.4.7."""
    samples = {
        "1": np.array([6.9, 5.4, 5.8, 4.6, 4.0]),
        "2": np.array([8.3, 6.8, 7.8, 9.2, 6.5]),
        "3": np.array([8.0, 10.5, 8.1, 6.9, 9.3]),
        "4": np.array([5.8, 3.8, 6.1, 5.6, 6.2]),
    }
    assert run_one_way_tests(samples)[:4] == pytest.approx((20, 3, 16, 9.724), abs=1e-3)
    # With its error variance and critical F, an interval is ± √(3 × 3.24 × 1.331 × 2/5).
    margin = np.sqrt(3 * 3.24 * 1.331 * 2 / 5)
    actual = list(run_scheffe_tests(samples))
    for *_, difference, f, p in actual:
        assert f / 3.24 == pytest.approx((difference / margin) ** 2, rel=1e-3)
        assert (p < 0.05) == (abs(difference) > margin)
    assert [first + second for first, second, *_, p in actual if p < 0.05] == ["12", "13", "34"]


def test_scheffe_matches_t_test_and_anova_in_limiting_cases():
    rng = np.random.default_rng(0)
    first, second = rng.normal(size=7), rng.normal(size=12) + 1
    [(*_, p)] = run_scheffe_tests({"a": first, "b": second})
    assert p == pytest.approx(stats.ttest_ind(first, second).pvalue)
    # If a third mean is the grand mean, the first pair holds all the variance between groups.
    third = first - first.mean() + np.mean([*first, *second])
    (*_, f, p), *_ = run_scheffe_tests({"a": first, "b": second, "c": third})
    assert (f, p) == pytest.approx(tuple(stats.f_oneway(first, second, third)))


def test_anova_table_matches_scipy_within_and_across_participants():
    table = build_stimulus_table(simulate_scores()).query("metric == 'r2'")
    anova, pairs = build_anova_tables(table, include_p_values=True)
    assert list(anova.participant) == [*"1234567", ""]
    assert len(pairs) == 8 * 3
    means = table.groupby(["participant", "model"], as_index=False).score.mean()
    for row, rows in (2, table[table.participant == "3"]), (7, means):
        samples = [values for _, values in rows.groupby("model").score]
        expected = [*stats.f_oneway(*samples), *stats.kruskal(*samples)]
        assert list(anova.loc[row, ["f", "p", "h", "p_kruskal"]]) == pytest.approx(expected)
    assert build_anova_tables(table[table.model == "a"], True)[0].empty
    assert build_anova_tables(table.assign(score=0.0), True)[0].empty


def test_anova_tables_have_statistics_but_no_p_values_by_default():
    table = build_stimulus_table(simulate_scores()).query("metric == 'r2'")
    anova, pairs = build_anova_tables(table, Mlp(kind="mlp").anova_p_values)
    assert list(anova.columns[anova.isna().all()]) == ["p", "p_kruskal"]
    assert list(pairs.columns[pairs.isna().all()]) == ["p"]


def test_signed_rank_option_matches_scipy_with_fdr():
    tests = build_tests_table(
        simulate_scores(),
        {"pairs": [("a", "b"), ("a", "c"), ("b", "c")]},
        GROUP_LABELS,
        "signed-rank",
    )
    assert set(tests[tests.region == "tiny"].test) == {"none"}
    scores = build_scores_table(simulate_scores()).query("region == 'all'")
    compared = scores.score - scores.chance.where(scores.metric != "r2", 0)
    effects = compared.groupby([scores.model, scores.metric]).agg(list)
    valid_tests = tests[tests.region == "all"]
    assert len(valid_tests) == 12
    for test in valid_tests[valid_tests.versus != "chance"].itertuples():
        sides = effects[test.model, test.metric], effects[test.versus, test.metric]
        assert test.p == pytest.approx(stats.wilcoxon(*sides).pvalue)
    for _, family in valid_tests.groupby("family"):
        assert list(family.q) == pytest.approx(list(stats.false_discovery_control(family.p)))


def run_chance_test(effects, stimuli=None):
    """Return the test of `rank`, from score − chance of shape (participants, stimuli)."""
    ids = [f"s{i}" for i in range(effects.shape[1])]
    results = []
    for name, values in enumerate(effects):
        stimulus_indices = np.arange(len(ids)) if stimuli is None else stimuli[name]
        scores = np.tile(values[stimulus_indices, None] * [1, 0], (2, 1, 1))
        labels = str(name), "all", "m", [ids[i] for i in stimulus_indices]
        results.append(LabelledScores(*labels, scores, np.ones(1), np.empty((0, 2))))
    return build_tests_table(results, {}, {name: index for index, name in enumerate(ids)}).iloc[1]


def test_chance_test_matches_t_test_without_stimulus_variance():
    rng = np.random.default_rng(0)
    effects = rng.normal(size=(6, 12))
    effects += rng.normal(0.5, size=(6, 1)) - effects.mean(axis=0)
    stimulus_indices = [rng.permutation(12) for _ in effects]
    actual, expected = (
        run_chance_test(effects, stimulus_indices),
        stats.ttest_1samp(effects.mean(axis=1), 0),
    )
    assert (actual.statistic, 2 * actual.p) == pytest.approx(tuple(expected))
    assert actual.ci_high == pytest.approx(expected.confidence_interval().high)
    assert run_chance_test(effects[:1]).generalizes_to == "stimuli"
    assert run_chance_test(0 * effects).test == "none"


def test_permutations_test_group_mean():
    results = simulate_scores(99)
    tests = (
        build_tests_table(results, {}, GROUP_LABELS)
        .query("region == 'all'")
        .set_index(["model", "metric"])
    )
    subset = [result for result in results if (result.model, result.region) == ("c", "all")]
    effects = np.array([result.scores[1] @ [1, -1] for result in subset])
    means, mean_squares = np.mean([result.null[:, 1] for result in subset], axis=0).T
    exceedance_count = (
        means / mean_squares**0.5 >= effects.mean() / np.mean(effects**2) ** 0.5
    ).sum()
    assert set(tests.test) == {"permutation"}
    assert tests.p["c", "rank"] == (exceedance_count + 1) / 100
    assert tests.p["b", "r2"] == 0.01
    assert pd.notna(build_scores_table(results).p).sum() == 7 * 3 * 2


def test_batched_neighbour_search_matches_exhaustive_search(monkeypatch):
    monkeypatch.setattr(neighbours, "BATCH_SIZE", 7)
    values = np.random.default_rng(0).normal(size=(50, 5))
    values[7], values[8] = values[3] * 2, 0
    names = [f"w{i}" for i in range(50)]
    names[7] = "W3"
    actual = neighbours.find_nearest_neighbours({"w3": values[3]}, zip(names, values, strict=True))[
        "w3"
    ]
    cosines = cosine_similarity(values)[3]
    best = [i for i in np.argsort(-cosines) if i not in (3, 7)][:10]
    assert actual == [(names[i], pytest.approx(cosines[i])) for i in best]


def test_resolve_words_matches_ids_texts_and_words():
    ids, texts = ["s1", "s2", "s3", "s4"], ["Bell", "The dog ran.", "A dog", "arm"]
    assert resolve_words(["s1", "the dog ran", "Dog", "cat"], ids, texts) == [
        WordQuery("s1", "Bell", 0, True),
        WordQuery("the dog ran", None, 1, True),
        WordQuery("Dog", "Dog", 1, False),
        WordQuery("cat", "cat", None, False),
    ]
    assert [choice.row for choice in resolve_words(None, ids, texts)] == [0, 1, 2]
    with pytest.raises(InputError, match=r"Did you mean 'The dog ran\.'"):
        resolve_words(["The dog run"], ids, texts)
