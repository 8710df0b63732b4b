"""Paired tests of the scores, over participants and words."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, combinations, product

import numpy as np
import pandas as pd

from lexicortex.analyses.word_timing.cooccurrence import compute_word_correlations
from lexicortex.analyses.word_timing.results import MODELS, POOLED, Subject, compute_nanmean
from lexicortex.analyses.word_timing.tables import list_condition_pairs
from lexicortex.arrays import Floats
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.stats.one_sample import compute_crossed_p, estimate_covariance, run_t_test
from lexicortex.stats.table import TestRow
from lexicortex.study.first_level import GroupTest

SMALL_SAMPLE_NOTE = "descriptive only: fewer than three participants have both conditions"
NO_FIT_NOTE = "descriptive only: neither model is shown to predict the test sessions"
NO_NULL_NOTE = "descriptive only: the F ratio also follows the noise's autocorrelation"

LabelledTest = tuple[str, int, TestRow]
"""A test with its condition and its `downsample` factor."""
OVERALL = ""
"""The column of `Effects` that holds the score over all words, less chance. No word is empty."""
Effects = dict[Hashable, pd.DataFrame]
"""By (metric, model, downsample): the scores as (condition, participant) × word."""
Comparison = tuple[str, int, tuple[str, str, str, str], pd.DataFrame]
"""A condition, a `downsample` factor, (family, metric, model, versus), and the differences."""


def compute_paired_tests(
    scores: pd.DataFrame, subjects: Sequence[Subject], test_ratio: bool, group_test: GroupTest
) -> list[LabelledTest]:
    """Test the models against chance and each other, and compare TRs and conditions.

    Args:
        scores: The table of scores.
        subjects: The decodings that it summarizes.
        test_ratio: Whether the F ratio gets p-values, which are significant in pure noise.
        group_test: The study key.
    """
    factors, effects = sorted(set(scores.downsample)), _collect_effects(scores, subjects)
    design_effect = np.mean([compute_design_effect(subject) for subject in subjects])
    run_test = partial(
        _compute_difference_test, group_test=group_test, design_effect=float(design_effect)
    )
    comparisons = chain(
        _compare_models(effects, factors),
        _compare_trs(effects, factors, scores),
        _compare_conditions(effects, factors[0], scores),
    )
    tests = []
    for condition, factor, (family, metric, model, versus), differences in comparisons:
        test = run_test(family, metric, model, versus, differences)
        if metric == "f_ratio" and not test_ratio:
            test = test.remove_test(NO_NULL_NOTE)
        elif family == "condition" and test.n < 3:
            test = test.remove_test(SMALL_SAMPLE_NOTE)
        elif metric == "r2" and not np.isnan(test.p):
            fits = [
                run_test(family, metric, m, "chance", effects[metric, m, factor]) for m in MODELS
            ]
            if not any(
                fit.p <= SIGNIFICANCE_LEVEL if group_test == "crossed-t" else fit.effect > 0
                for fit in fits
            ):
                test = test.remove_test(NO_FIT_NOTE)  # it would only show which fits more noise
        tests.append((condition, factor, test))
    return tests


def compute_design_effect(subject: Subject) -> float:
    """Return the factor by which shared sentences raise the variance of a mean over words."""
    return float(compute_word_correlations(subject.cooccurrences).sum(axis=1).mean())


def compute_word_crossed_p(
    values: Floats, by_word: Floats, design_effect: float, two_sided: bool
) -> float:
    """Return the p-value of a mean of 0, over participants and words.

    Args:
        values: (participant,) effects.
        by_word: (participant, word) terms of those means; NaN for a word that a participant lacks.
        design_effect: The result of `compute_design_effect`.
        two_sided: Whether a negative mean counts against the null hypothesis too.
    """
    counts = np.isfinite(by_word).sum(axis=1, keepdims=True)
    degrees_of_freedom = np.maximum(counts / design_effect - 1, 1)
    deviations = np.nan_to_num(by_word - compute_nanmean(by_word, axis=1)[:, None])
    deviations /= np.sqrt(counts.clip(1) * degrees_of_freedom)
    squares = np.asarray(np.square(deviations).sum())
    products = np.square(deviations.sum(axis=0)).sum() - squares
    shared = estimate_covariance(products, squares, len(values), degrees_of_freedom.mean())
    return float(compute_crossed_p(values, *shared, two_sided))


def _collect_effects(scores: pd.DataFrame, subjects: Sequence[Subject]) -> Effects:
    index = ["condition", "participant"]
    keys = pd.MultiIndex.from_tuples([(s.condition, s.participant) for s in subjects], names=index)
    effects: Effects = {}
    for key, rows in scores.set_index(index).groupby(["metric", "model", "downsample"]):
        metric, model, factor = rows[["metric", "model", "downsample"]].iloc[0]
        table = pd.DataFrame(index=keys)
        if metric != "f_ratio":
            decoded = (subject.decoded[factor] for subject in subjects)
            terms = (
                decoding.r2_by_word if metric == "r2" else decoding.by_word for decoding in decoded
            )
            pairs = zip(terms, subjects, strict=True)
            table = pd.DataFrame(
                [pd.Series(t[MODELS.index(model)], s.words) for t, s in pairs], keys
            )
        effects[key] = pd.concat([(rows.score - rows.chance).rename(OVERALL), table], axis=1)
    return effects


def _compare_models(effects: Effects, factors: list[int]) -> Iterator[Comparison]:
    for factor, model in product(factors, MODELS):
        labels = "chance", "pairwise", model, "chance"
        yield POOLED, factor, labels, effects["pairwise", model, factor]
    for (metric, family), factor in product([("pairwise", "timing"), ("r2", "fit")], factors):
        static, dynamic = (effects[metric, model, factor] for model in MODELS)
        yield POOLED, factor, (family, metric, "dynamic", "static"), dynamic - static
    for factor in factors:
        labels = "f-ratio", "f_ratio", "dynamic", "chance"
        yield POOLED, factor, labels, effects["f_ratio", "dynamic", factor]


def _compare_trs(
    effects: Effects, factors: list[int], scores: pd.DataFrame
) -> Iterator[Comparison]:
    for metric, (fast, slow) in product(("pairwise", "f_ratio"), combinations(factors, 2)):
        tr = get_common_tr(scores, fast)
        versus = f"dynamic at {fast} × TR" if np.isnan(tr) else f"dynamic at TR {tr:g} s"
        change = effects[metric, "dynamic", slow] - effects[metric, "dynamic", fast]
        yield POOLED, slow, ("tr", metric, "dynamic", versus), change


def _compare_conditions(
    effects: Effects, factor: int, scores: pd.DataFrame
) -> Iterator[Comparison]:
    measures = [*product(["pairwise"], MODELS), ("f_ratio", "dynamic")]
    for (condition, versus), (metric, model) in product(list_condition_pairs(scores), measures):
        table = effects[metric, model, factor]
        change = table.loc[[condition]].droplevel(0) - table.loc[[versus]].droplevel(0)
        yield condition, factor, ("condition", metric, model, f"{model} in {versus}"), change


def get_common_tr(scores: pd.DataFrame, factor: int, condition: str = POOLED) -> float:
    """Return the TR of `scores` at this `factor` in `condition`, or NaN if it varies."""
    rows = scores[scores.downsample == factor]
    condition_rows = rows[rows.condition == condition]
    times = set((condition_rows if len(condition_rows) else rows).tr)
    return float(times.pop()) if len(times) == 1 else np.nan


def _compute_difference_test(
    family: str,
    metric: str,
    model: str,
    versus: str,
    differences: pd.DataFrame,
    group_test: GroupTest,
    design_effect: float,
) -> TestRow:
    """One-sided against chance, and two-sided otherwise."""
    differences = differences.dropna(subset=OVERALL)
    if group_test == "crossed-t":
        differences = differences.groupby("participant").mean()
    values, two_sided = differences[OVERALL], versus != "chance"
    test = TestRow(family, "all", metric, model, versus, "none", len(values), effect=values.mean())
    if len(values) < 2:
        return replace(test, note="a t-test needs this score from at least two participants")
    if values.max() - values.min() < 1e-12:
        return replace(test, note="the difference is the same for all participants")
    t, p = map(float, run_t_test(values.to_numpy(), two_sided))
    by_word = differences.drop(columns=OVERALL).dropna(axis=1, how="all").to_numpy()
    if group_test == "t-test" or by_word.shape[1] < 2:
        return replace(test, test="t", statistic=t, p=p)
    p = compute_word_crossed_p(values.to_numpy(), by_word, design_effect, two_sided)
    return replace(test, test=group_test, statistic=t, p=p)
