"""The word models, against the reference implementation and nilearn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from nilearn.glm import compute_contrast
from nilearn.glm.first_level import make_first_level_design_matrix, run_glm
from scipy.linalg import block_diag

from lexicortex.analyses.word_timing import fitting
from lexicortex.analyses.word_timing.fitting import build_run_design
from lexicortex.analyses.word_timing.inputs import build_vocabulary, extract_word_events
from lexicortex.analyses.word_timing.on_arrays import decode_words
from lexicortex.errors import InputError
from lexicortex.sheets.events import Events
from tests.analyses.word_timing.cases import (
    WORDS,
    fit_simulated_session,
    make_word_sequences,
    simulate_sessions,
    to_event_table,
)
from tests.reference.word_timing import analyse_sessions


@pytest.mark.parametrize("factor", [1, 3])
def test_fits_and_scores_match_reference(factor, monkeypatch):
    grid = np.logspace(-0.6, 0.6, 9)
    monkeypatch.setattr(fitting, "PENALTY_GRID", grid)
    sessions = simulate_sessions({"word": 0.3, "common": 0.5}, runs=4, sessions=4)
    sessions = [
        [(run_events, bold.astype(float) + 1000) for run_events, bold in session]
        for session in sessions
    ]
    frames = [
        [(to_event_table(extract_word_events(run_events)), bold) for run_events, bold in session]
        for session in sessions
    ]
    expected = analyse_sessions(frames, 1, factor, grid, 2, 12, 1.01)

    fits = [fit_simulated_session(session, downsample=[factor])[factor] for session in sessions]
    np.testing.assert_allclose(
        [[fit.compute_t() for fit in pair] for pair in fits], expected["t"], atol=1e-6
    )
    np.testing.assert_allclose([[fit.f for fit in pair] for pair in fits], expected["f"], rtol=1e-6)
    decoded = decode_words(frames, 1, downsample=factor, voxels=12, min_ratio=1.01).fastest
    assert len(np.unique(decoded.penalties)) > 1
    for metric in "pairwise", "r2", "f_ratio":
        np.testing.assert_allclose(getattr(decoded, metric).T, expected[metric], rtol=1e-6)


def test_unpenalised_fit_matches_nilearn_ols():
    session = simulate_sessions({"word": 0.5}, make_word_sequences(30))[0]
    confounds = [np.random.default_rng(0).standard_normal((len(y), 2)) for _, y in session]
    times = [np.arange(len(bold), dtype=float) for _, bold in session]
    events = [extract_word_events(run_events) for run_events, _ in session]
    matrices = [
        make_first_level_design_matrix(
            t,
            to_event_table(run_events)[["onset", "duration", "word"]].rename(
                columns={"word": "trial_type"}
            ),
            hrf_model="spm",
            drift_model="polynomial",
            drift_order=3,
            add_regs=run_confounds,
        )
        for t, run_events, run_confounds in zip(times, events, confounds, strict=True)
    ]
    nuisance = block_diag(*(matrix.drop(columns=WORDS) for matrix in matrices))
    x = np.hstack([pd.concat(matrices)[WORDS], nuisance])
    fit = run_glm(np.vstack([bold for _, bold in session]).astype(float), x, "ols")
    rows = np.eye(x.shape[1])[: len(WORDS)]

    designs = [
        build_run_design(run_events, WORDS, t, "keep", confounds=run_confounds)
        for t, run_events, run_confounds in zip(times, events, confounds, strict=True)
    ]
    _, dynamic_fit = fitting.fit_session(designs, [bold for _, bold in session], penalty=0)[1]
    t = [compute_contrast(*fit, row, "t").stat() for row in rows]
    np.testing.assert_allclose(dynamic_fit.compute_t(), t, atol=1e-4)
    np.testing.assert_allclose(dynamic_fit.f, compute_contrast(*fit, rows, "F").stat(), rtol=1e-4)


@settings(max_examples=8)
@given(st.integers(0, 1000), st.floats(1e-3, 1e4))
def test_t_is_invariant_to_scale_baseline_and_run_order(seed, scale):
    session = simulate_sessions({"word": 0.5}, seed=seed, sessions=1)[0]
    scaled = [(e, (y.astype(float) + 50 * n) * scale) for n, (e, y) in enumerate(session, 1)]
    for expected, actual in zip(
        fit_simulated_session(session)[1], fit_simulated_session(scaled[::-1])[1], strict=True
    ):
        np.testing.assert_allclose(expected.compute_t(), actual.compute_t(), atol=1e-3)


def test_t_and_f_are_calibrated_on_white_noise_at_any_penalty():
    session = simulate_sessions({}, channels=2000, sessions=1, autocorrelation=0)[0]
    for penalty in 0, 1, 1000:
        for fit in fit_simulated_session(session, penalty=penalty)[1]:
            assert fit.compute_t().std() == pytest.approx(1, abs=0.03)
            assert fit.f.mean() == pytest.approx(fit.null_f, rel=0.06)


def test_channel_subsample_selects_similar_penalty(monkeypatch):
    session = simulate_sessions({"word": 0.3}, channels=1500, sessions=1)[0]
    expected = fit_simulated_session(session)[1][1].penalty
    monkeypatch.setattr(fitting, "MAX_TUNING_CHANNEL_COUNT", 700)
    np.testing.assert_allclose(fit_simulated_session(session)[1][1].penalty, expected, rtol=0.3)


def test_single_run_session_selects_penalty_on_segments():
    def select_penalty(strength):
        session = simulate_sessions(
            {"word": strength}, make_word_sequences(60), 200, runs=1, repeats=1, sessions=1
        )
        return fit_simulated_session(session[0])[1][1].penalty

    assert select_penalty(2) < select_penalty(0.3) / 10


def test_noise_does_not_leak_between_segments():
    """Most words occur once, so only slow noise could predict one segment from the others."""
    texts = [f"the w{i} x{i} y{i % 7}" for i in range(60)]
    [session] = simulate_sessions(
        {}, texts, 300, runs=1, repeats=1, sessions=1, autocorrelation=0.9
    )
    assert min(fit.penalty for fit in fit_simulated_session(session)[1]) > 30


def test_saturated_model_raises():
    texts = [f"w{i} w{i + 1} w{i + 2} w{i + 3}" for i in range(0, 80, 4)]
    session = simulate_sessions({}, texts, sessions=1, runs=1, repeats=1)[0]
    with pytest.raises(InputError, match="too few volumes for its words"):
        fit_simulated_session(session, downsample=[6], penalty=0)


def build_events(words, trials, onsets=None):
    onsets = np.array(onsets or range(len(words)), float)
    return Events(onsets, np.full(len(words), 0.3), {"word": words, "trial": trials})


def test_vocabulary_keeps_case_and_strips_punctuation():
    words = ["The", "dog ", "didn’t", "", "the", "dog.", "…", "null"]
    word_events = extract_word_events(build_events(words, ["1", "1", "1", "", "2", "2", "2", "2"]))
    assert build_vocabulary([word_events]) == ["The", "didn't", "dog", "null", "the"]
    assert len(word_events.onsets) == 6


def test_rounding_moves_only_the_dynamic_models_onsets():
    words, times = ["a", "b", "c"], np.arange(0, 30, 0.5)
    onsets, rounded = ([2.1, 2.4, 2.8], [2, 2.5, 3])
    actual = build_run_design(
        build_events(words, ["1"] * 3, onsets), words, times, onsets="rounded"
    )
    exact, moved = (
        build_run_design(build_events(words, ["1"] * 3, o), words, times) for o in (onsets, rounded)
    )
    np.testing.assert_array_equal(actual.static, exact.static)
    np.testing.assert_array_equal(actual.dynamic, moved.dynamic)
    assert not np.allclose(actual.dynamic, exact.dynamic)
