"""Correlate the confusions between pairs of words with their semantics and lengths."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from lexicortex.analyses.word_timing.cooccurrence import CooccurrenceModel
from lexicortex.analyses.word_timing.results import MODELS, Subject, compute_nanmean, list_words
from lexicortex.arrays import Floats
from lexicortex.cross_validation.permutations import draw_permutation
from lexicortex.metrics.geometry import normalize_gram_matrix
from lexicortex.stats.permutation import compute_permutation_p
from lexicortex.stats.table import TestRow

MIN_WORD_COUNT = 5
MIN_ERROR_RATE = 0.02
"""Below this rate, errors reflect co-occurrence in ways that no covariate removes."""
CONFOUNDED_NOTE = (
    "words that share sentences, or that are rare, are confused whatever they mean, so read it "
    "beside the partial correlation"
)
DESCRIPTIVE_NOTE = "descriptive only: words that share sentences are confused whatever they mean"

NullSampler = Callable[[Floats, Floats, int, int], Floats]


@dataclass(frozen=True)
class Confusions:
    """Confusions and their predictors, as symmetric (word_count, word_count) matrices."""

    words: list[str]
    errors: dict[str, Floats]
    """By model: the error rate over both orders and all participants; NaN for an untested pair."""
    cooccurrences: Floats
    """The sum of the subjects' `cooccurrences`."""
    predictors: dict[str, Floats]
    """By name. In `semantics`, the row and column of a word without a vector are NaN."""

    def to_table(self) -> pd.DataFrame:
        """Return a row for each tested pair of words."""
        rows, columns = np.nonzero(np.triu(~np.isnan(self.errors["dynamic"]), 1))
        words = np.array(self.words, object)
        matrices = {
            **self.errors,
            "together": normalize_gram_matrix(self.cooccurrences),
            **self.predictors,
        }
        values = {name: matrix[rows, columns] for name, matrix in matrices.items()}
        return pd.DataFrame({"word": words[rows], "other": words[columns], **values})

    def compute_tests(
        self, permutation_count: int, seed: int, confusion_test: str = "partial"
    ) -> list[TestRow]:
        """Return the marginal and partial correlation of each model's errors with each predictor.

        Args:
            permutation_count: The number of null samples; 0 for no p-values.
            seed: The seed of those samples.
            confusion_test: With `published`, the marginal correlations get p-values too.
        """
        tests = []
        for name, x in self.predictors.items():
            word_indices = np.flatnonzero(~np.isnan(x.diagonal()))
            cooccurrence = (
                CooccurrenceModel(self.cooccurrences, word_indices)
                if len(word_indices) >= MIN_WORD_COUNT
                else None
            )
            for model, y in self.errors.items():
                test = TestRow(
                    "confusion", "all", "correlation", model, name, "none", len(word_indices)
                )
                tests += _compute_correlation_tests(
                    test, x, y, cooccurrence, permutation_count, seed, confusion_test
                )
        return sorted(tests, key=lambda test: test.family)


def compute_confusions(
    subjects: Sequence[Subject], vectors: Mapping[str, Floats] | None
) -> Confusions:
    """Pool the confusions of the classifiable words at the fastest TR.

    Args:
        subjects: The decoded subjects.
        vectors: A (feature_count,) vector by word, or None for no `semantics` predictor.
    """
    words = list_words(subjects)
    total, count = np.zeros((2, len(MODELS), len(words), len(words)))
    cooccurrences = np.zeros((len(words), len(words)))
    for subject in subjects:
        indices = pd.Index(words).get_indexer(pd.Index(subject.words))
        total[:, indices[:, None], indices] += np.nan_to_num(subject.fastest.errors)
        count[:, indices[:, None], indices] += ~np.isnan(subject.fastest.errors)
        cooccurrences[indices[:, None], indices] += subject.cooccurrences
    tested = np.flatnonzero(count.any(axis=(0, 2)))
    errors = (total / np.where(count > 0, count, np.nan))[:, tested[:, None], tested]
    words = [words[i] for i in tested]

    lengths = np.array([len(word) for word in words], float)
    predictors = {"length": np.abs(lengths[:, None] - lengths)}
    if vectors:
        missing_vector = np.full(len(next(iter(vectors.values()))), np.nan)
        features = np.array([vectors.get(word, missing_vector) for word in words], float)
        predictors = {"semantics": normalize_gram_matrix(features @ features.T), **predictors}
    by_model = {model: (rates + rates.T) / 2 for model, rates in zip(MODELS, errors, strict=True)}
    return Confusions(words, by_model, cooccurrences[tested[:, None], tested], predictors)


def _compute_correlation_tests(
    marginal: TestRow,
    x: Floats,
    y: Floats,
    cooccurrence: CooccurrenceModel | None,
    permutation_count: int,
    seed: int,
    confusion_test: str,
) -> list[TestRow]:
    partial = replace(marginal, family="partial-confusion", metric="partial-correlation")
    if cooccurrence is None:
        return [
            replace(test, note="there are too few words to test") for test in (marginal, partial)
        ]
    x, y = x[cooccurrence.cells], y[cooccurrence.cells]
    sample_null = _sample_permutation_null
    if confusion_test == "published":
        marginal = replace(marginal, note=CONFOUNDED_NOTE)
        marginal = _compute_correlation_test(marginal, x, y, sample_null, permutation_count, seed)
    else:
        marginal = _compute_correlation_test(marginal, x, y, sample_null, 0, seed)
        marginal = marginal.remove_test(DESCRIPTIVE_NOTE)
    x, y = cooccurrence.merge_groups(x), cooccurrence.merge_groups(y)
    partial = replace(partial, n=len(x))
    if len(x) < MIN_WORD_COUNT:
        return [marginal, replace(partial, note="too few words ever occur apart")]
    if compute_nanmean(y.ravel()) < MIN_ERROR_RATE:
        return [marginal, replace(partial, note="the error rate of separable words is too low")]
    x, y = cooccurrence.compute_residual(x), cooccurrence.compute_residual(y)
    return [
        marginal,
        _compute_correlation_test(partial, x, y, cooccurrence.sample_null, permutation_count, seed),
    ]


def _compute_correlation_test(
    test: TestRow, x: Floats, y: Floats, sample_null: NullSampler, permutation_count: int, seed: int
) -> TestRow:
    """Add Pearson's r over the pairs that are not NaN in `y`, and its two-sided p-value."""
    pairs = np.triu(~np.isnan(y), 1)
    if pairs.sum() < 3 or min(np.ptp(x[pairs]), np.ptp(y[pairs])) < 1e-9:
        return replace(test, note="the error rate or the predictor is constant over pairs")
    r = float(np.corrcoef(x[pairs], y[pairs])[0, 1])
    test = replace(test, effect=r, statistic=r)
    if not permutation_count:
        return replace(test, note="no permutations")
    p = compute_permutation_p(abs(r), np.abs(sample_null(x, y, permutation_count, seed)))
    return replace(test, test="permutation", p=float(p))


def _sample_permutation_null(x: Floats, y: Floats, permutation_count: int, seed: int) -> Floats:
    """Return the correlation under each permutation of the words of `x`."""
    rows, columns = np.nonzero(np.triu(~np.isnan(y), 1))
    errors = y[rows, columns]
    permutations = (draw_permutation(seed, index, len(x)) for index in range(permutation_count))
    return np.array(
        [np.corrcoef(x[indices[rows], indices[columns]], errors)[0, 1] for indices in permutations]
    )
