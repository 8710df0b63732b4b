"""Fit the static and the dynamic word model to one session, at every TR."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lexicortex.analyses.word_timing.inputs import get_word_indices
from lexicortex.analyses.word_timing.results import PENALTY_GRID
from lexicortex.analyses.word_timing.ridge import (
    FoldSums,
    WordFit,
    compute_penalty_unit,
    select_penalty,
)
from lexicortex.arrays import Bools, Floats, Ints
from lexicortex.design.least_squares import (
    LeastSquaresFit,
    SufficientStatistics,
    compute_run_statistics,
)
from lexicortex.design.nuisance import build_drift_terms, build_nuisance_basis, project_out
from lexicortex.design.regressors import build_regressors
from lexicortex.errors import InputError
from lexicortex.sheets.events import Events


@dataclass(frozen=True)
class RunDesign:
    """A run's regressors. Each array has shape (volume_count, regressor_count)."""

    static: Floats
    dynamic: Floats
    common: Floats
    """Responses that all words share, which only decoding removes. There may be none."""
    nuisance: Floats
    tr: float


def build_run_design(
    events: Events,
    words: Sequence[str],
    times: Floats,
    common_response: str = "remove",
    onsets: str = "exact",
    confounds: Floats | None = None,
) -> RunDesign:
    """Build one run's regressors for both word models.

    Args:
        events: The result of `extract_word_events`.
        words: The vocabulary, which gives the order of the columns.
        times: (volume_count,) acquisition times in seconds.
        common_response: `remove` adds three regressors for the response common to all words.
        onsets: `rounded` moves the dynamic model's onsets to the nearest volume.
        confounds: (volume_count, confound_count) nuisance regressors, besides the drift.
    """
    word_indices, word_count = get_word_indices(events, words), len(words)
    tr = float(times[1] - times[0])
    static = build_regressors(*events.spans("trial"), word_indices, word_count, times)
    dynamic = build_regressors(events.onsets, events.durations, word_indices, word_count, times)
    common = np.empty((len(times), 0))
    if common_response == "remove":
        trials = events.merged("trial")
        condition_indices = np.zeros(len(trials.onsets), int)
        sentences = build_regressors(trials.onsets, trials.durations, condition_indices, 1, times)
        common = np.column_stack([sentences, dynamic.sum(axis=1), static.sum(axis=1)])
    if onsets == "rounded":
        rounded = times[0] + tr * np.floor((events.onsets - times[0]) / tr + 0.5)
        dynamic = build_regressors(rounded, events.durations, word_indices, word_count, times)
    nuisance = [build_drift_terms(times, "cubic"), *([] if confounds is None else [confounds])]
    return RunDesign(static, dynamic, common, np.hstack(nuisance), tr)


MAX_TUNING_CHANNEL_COUNT = 10_000
"""The maximum number of evenly spaced channels that select a penalty."""
SEGMENT_COUNT, SEGMENT_GAP_SECONDS = 4, 20
"""The segments of a session's only run. The gap keeps each response within one segment."""


@dataclass(frozen=True)
class _BlockSums:
    """The sums of a run or segment that is left out in turn, for its `present` regressors."""

    present: Ints
    gram: Floats
    cross: Floats
    """(present regressors, tuning channels)."""


class SessionSums:
    """Accumulates the sums that both models need for one session at one TR.

    Args:
        factor: The number of volumes to average.
        regressor_count: The number of words and common regressors.
        template: An array with the runs' channel count and dtype.
    """

    def __init__(self, factor: int, regressor_count: int, template: Floats) -> None:
        channel_count = template.shape[1]
        self.factor = factor
        self.gram = np.zeros((2, regressor_count, regressor_count))
        self.cross = np.zeros((2, regressor_count, channel_count), template.dtype)
        """(2, regressor_count, channel_count), by model."""
        self.squares = np.zeros(channel_count)
        self.is_valid: Bools = np.ones(channel_count, bool)
        """Which channels vary, and are finite, in every run."""
        self.degrees_of_freedom = 0
        count = min(channel_count, MAX_TUNING_CHANNEL_COUNT)
        self._tuning_channels = np.arange(count) * channel_count // count
        self._blocks: tuple[list[_BlockSums], list[_BlockSums]] = [], []

    def add_run(self, run: RunDesign, bold: Floats, is_only_run: bool) -> None:
        """Add a run's design and its (volume_count, channel_count) `bold` values.

        If `is_only_run` in the session, its segments replace runs in cross-validation.
        """
        basis = build_nuisance_basis(self._average_windows(run.nuisance))
        self.degrees_of_freedom += len(basis) - basis.shape[1]
        # Removing the baseline first preserves the precision of the fluctuations.
        cleaned = project_out(
            basis, self._average_windows(bold) - self._average_windows(bold[: self.factor])
        )
        squares = np.einsum("tc,tc->c", cleaned, cleaned)
        self.squares += squares
        self.is_valid &= np.isfinite(squares) & (squares > 0)
        for model, words in enumerate([run.static, run.dynamic]):
            design = np.hstack([words, run.common])
            present = np.flatnonzero(design.any(axis=0))
            downsampled = self._average_windows(design)[:, present]
            sums = compute_run_statistics(downsampled, cleaned, basis)
            self.gram[model][np.ix_(present, present)] += sums.gram
            for row, values in zip(present, sums.cross, strict=True):
                self.cross[model, row] += values
            if not is_only_run:
                self._blocks[model].append(
                    _BlockSums(present, sums.gram, sums.cross.take(self._tuning_channels, 1))
                )
                continue
            for rows in _split_segments(len(downsampled), run.tr * self.factor):
                # With drift terms in common, one segment's noise would predict another's.
                segment_basis = build_nuisance_basis(basis[rows])
                sums = compute_run_statistics(
                    downsampled[rows],
                    project_out(segment_basis, cleaned[np.ix_(rows, self._tuning_channels)]),
                    segment_basis,
                )
                self._blocks[model].append(_BlockSums(present, sums.gram, sums.cross))

    def iterate_folds(self, model: int) -> Iterator[FoldSums]:
        """Yield a fold of the `model` index for each block, with channels weighted equally."""
        valid_indices = np.flatnonzero(self.is_valid[self._tuning_channels])
        scale = self.squares[self._tuning_channels[valid_indices]] ** -0.5
        gram = np.zeros_like(self.gram[model])
        total = np.zeros((len(gram), len(self._tuning_channels)))
        for block in self._blocks[model]:
            gram[np.ix_(block.present, block.present)] += block.gram
            total[block.present] += block.cross
        total = total.take(valid_indices, 1) * scale
        total_total = total @ total.T
        for block in self._blocks[model]:
            cross = block.cross.take(valid_indices, 1) * scale
            cells = np.ix_(block.present, block.present)
            test_gram, total_test, test_test = np.zeros((3, *gram.shape))
            test_gram[cells], test_test[cells] = block.gram, cross @ cross.T
            total_test[:, block.present] = total @ cross.T
            train_test = total_test - test_test
            train_train = total_total - total_test.T - train_test
            yield FoldSums(gram - test_gram, test_gram, train_train, train_test)

    def _average_windows(self, values: Floats) -> Floats:
        """Return the mean of each window of volumes. An incomplete last window is dropped."""
        if self.factor == 1:
            return values
        count = len(values) // self.factor
        return values[: count * self.factor].reshape(count, self.factor, -1).mean(axis=1)


def _split_segments(volume_count: int, tr: float) -> list[Ints]:
    first, *rest = np.array_split(np.arange(volume_count), SEGMENT_COUNT)
    return [first, *(rows[min(round(SEGMENT_GAP_SECONDS / tr), len(rows) // 2) :] for rows in rest)]


F_PENALTY = 0.1
"""F falls with the penalty, even in noise, and a high one favours the static model. So both
models' F have the same light penalty, and not the selected ones."""


def fit_session(
    designs: Sequence[RunDesign],
    runs: Iterable[Floats],
    downsample: Sequence[int] = (1,),
    penalty: float | None = None,
) -> dict[int, list[WordFit]]:
    """Fit both word models to one session.

    Args:
        designs: Each run's regressors.
        runs: Each run's (volume_count, channel_count) values. They are iterated once.
        downsample: The numbers of volumes to average.
        penalty: The relative ridge penalty, or None to select it by leaving out runs.

    Returns:
        The static and the dynamic fit, by `downsample` factor.
    """
    word_count, common_count = designs[0].static.shape[1], designs[0].common.shape[1]
    sums: list[SessionSums] = []
    for design, run in zip(designs, runs, strict=True):
        bold = run.astype(np.result_type(run.dtype, np.float32), copy=False)
        sums = sums or [
            SessionSums(factor, word_count + common_count, bold) for factor in downsample
        ]
        for factor_sums in sums:
            with np.errstate(invalid="ignore"):
                factor_sums.add_run(design, bold, is_only_run=len(designs) == 1)
    return {
        factor_sums.factor: _fit_models(factor_sums, word_count, penalty) for factor_sums in sums
    }


def _fit_models(sums: SessionSums, word_count: int, penalty: float | None) -> list[WordFit]:
    penalties = [
        _select_relative_penalty(sums, model, word_count) if penalty is None else penalty
        for model in range(2)
    ]
    scale = np.sqrt(sums.degrees_of_freedom / np.where(sums.is_valid, sums.squares, 1))
    sums.cross[..., ~sums.is_valid] = 0
    sums.cross *= scale.astype(sums.cross.dtype)
    f_penalty = F_PENALTY if penalty is None else penalty
    return [
        WordFit(
            word_count,
            sums.gram[model],
            sums.cross[model],
            sums.degrees_of_freedom,
            *_compute_f(sums, model, word_count, f_penalty),
            model_penalty,
        )
        for model, model_penalty in enumerate(penalties)
    ]


def _select_relative_penalty(sums: SessionSums, model: int, word_count: int) -> float:
    unit = compute_penalty_unit(sums.gram[model, :word_count, :word_count])
    return select_penalty(sums.iterate_folds(model), word_count, unit * PENALTY_GRID) / unit


def _compute_f(
    sums: SessionSums, model: int, word_count: int, penalty: float
) -> tuple[Floats, float]:
    """Return the explained sum of squares per word over the residual variance, and its null."""
    gram, cross = sums.gram[model, :word_count, :word_count], sums.cross[model, :word_count]
    degrees_of_freedom = sums.degrees_of_freedom
    squares = np.full(cross.shape[1], degrees_of_freedom)
    fit = LeastSquaresFit(
        SufficientStatistics(gram, cross, squares, degrees_of_freedom),
        penalty * compute_penalty_unit(gram),
    )
    if fit.degrees_of_freedom - (len(sums.gram[model]) - word_count) < 1:
        raise InputError(
            f"Averaged over {sums.factor} volume(s), a session has too few volumes for its words: "
            f"the model uses all {degrees_of_freedom} degrees of freedom. Increase 'penalty', "
            "or decrease 'downsample'."
        )
    present_count = int(np.count_nonzero(gram.diagonal()))
    min_residual = degrees_of_freedom * np.finfo(cross.dtype).eps
    explained = degrees_of_freedom - fit.residual_squares
    f = (
        explained
        / present_count
        * fit.degrees_of_freedom
        / np.maximum(fit.residual_squares, min_residual)
    )
    null_f = (degrees_of_freedom - fit.degrees_of_freedom) / present_count
    return np.where(sums.is_valid, f, np.nan).astype(cross.dtype), null_f
