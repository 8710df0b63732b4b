import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lexicortex.design.betas import trial_model
from lexicortex.design.least_squares import LeastSquaresFit, compute_run_statistics
from lexicortex.design.nuisance import build_drift_terms, build_nuisance_basis, project_out
from lexicortex.design.regressors import build_regressors
from lexicortex.errors import InputError
from lexicortex.recordings.presentations import find_presentations
from lexicortex.sheets.events import Events
from tests.reference.first_level import build_design_matrix, contrast

TIMES = 2.0 * np.arange(100)


def build_events(*rows, columns=("stimulus",)):
    onsets, durations, *cells = zip(*rows, strict=True)
    event_columns = dict(zip(columns, map(list, cells), strict=True))
    return Events(np.array(onsets, float), np.array(durations, float), event_columns)


@given(
    st.integers(0, 99),
    st.sampled_from([0.5, 0.72, 2, 2.4]),
    st.sampled_from([0, 0.5]),
    st.sampled_from(["spm", "glover"]),
)
def test_regressors_match_nilearn(seed, tr, start, hrf):
    rng, times = np.random.default_rng(seed), tr * (start + np.arange(60))
    onsets = rng.uniform(-10, times[-1], 12).round(seed % 3)
    durations, codes = rng.choice([0, 0.003, 0.3, 4, 50], 12), np.arange(12) % 3
    expected = build_design_matrix(onsets, durations, codes.astype(str), times, hrf)[
        ["0", "1", "2"]
    ]
    actual = build_regressors(onsets, durations, codes, 4, times, hrf)
    np.testing.assert_allclose(actual[:, :3], expected, atol=1e-9)
    assert not actual[:, 3].any()


@pytest.mark.parametrize("penalty", [0, 3])
def test_accumulated_statistics_match_full_design_fit(penalty):
    rng = np.random.default_rng(0)
    designs, values = rng.normal(size=(2, 40, 5)), rng.normal(size=(2, 40, 3))
    basis = build_nuisance_basis(build_drift_terms(TIMES[:40]))
    first, second = (
        compute_run_statistics(x, project_out(basis, y.copy()), basis)
        for x, y in zip(designs, values, strict=True)
    )
    fit = LeastSquaresFit(first + second, penalty)
    full_design, y = np.hstack([np.vstack(designs), np.kron(np.eye(2), basis)]), np.vstack(values)
    solve = np.linalg.solve(
        full_design.T @ full_design + np.diag([penalty] * 5 + [0] * 8), full_design.T
    )
    residual_operator = np.eye(80) - full_design @ solve
    variance = ((residual_operator @ y) ** 2).sum(axis=0) / np.trace(
        residual_operator @ residual_operator
    )
    errors = np.sqrt((solve[:5] ** 2).sum(axis=1)[:, None] * variance)
    np.testing.assert_allclose(fit.compute_effects(), solve[:5] @ y)
    np.testing.assert_allclose(fit.compute_t(), solve[:5] @ y / errors)


@pytest.mark.parametrize("drift", ["cosine", "cubic"])
def test_betas_match_nilearn(drift):
    rng = np.random.default_rng(1)
    rows = [(5 + 9 * i, rng.uniform(1, 4), f"s{i % 7}", "sentence") for i in range(20)]
    rows += [(onset, 1, "", "probe") for onset in (10, 55, 127)]
    events = build_events(*sorted(rows), columns=("stimulus", "trial_type"))
    values, confounds = rng.normal(100, 1, (100, 4)), rng.normal(size=(100, 2))
    model = trial_model(events, TIMES, confounds, drift=drift, equalise=False)
    labels = [f"t{i}" for i in range(20)] + ["probe"] * 3
    onsets, durations, *_ = zip(*rows, strict=True)
    design = build_design_matrix(onsets, durations, labels, TIMES, drift=drift, confounds=confounds)
    expected = [contrast(design, values, {label: 1})[0] for label in labels[:20]]
    np.testing.assert_allclose(model.betas(values), expected, atol=1e-7)
    assert model.stimuli == [row[2] for row in rows[:20]]


def test_equalised_betas_have_similar_noise_and_preserve_common_response():
    events = build_events(*[(5 + 9 * i, 1 + i % 4, str(i)) for i in range(20)])
    raw_model, equalised_model = (
        trial_model(events, TIMES, equalise=equalise) for equalise in (False, True)
    )
    noise = [np.linalg.norm(model.readout, axis=1) for model in (raw_model, equalised_model)]
    assert noise[0].max() > 3 * noise[0].min()
    assert noise[1].max() < 1.5 * noise[1].min()
    response = build_regressors(events.onsets, events.durations, np.zeros(20, int), 1, TIMES)
    np.testing.assert_allclose(equalised_model.betas(100 + 2 * response), 2)


def test_words_join_into_presentations_with_or_without_trials():
    rows = [(10, 0.3, "a", "The", "1"), (10.3, 0.5, "a", "dog", "1"), (20, 1, "b", "cat", "2")]
    rows += [(30, 1, "b", "cat", "3")]
    columns = ("stimulus", "word", "trial")
    for column_count in 2, 3:
        events = build_events(
            *(row[: 2 + column_count] for row in rows), columns=columns[:column_count]
        )
        actual = find_presentations(events, TIMES)
        assert actual.stimuli == ["a", "b", "b"]
        np.testing.assert_allclose(actual.events.durations, [0.8, 1, 1])


def test_presentation_at_run_end_has_no_beta():
    model = trial_model(
        build_events((10, 2, "a"), (30, 2, "b"), (195, 2, "c"), (199, 1, "d")), TIMES
    )
    assert (model.stimuli, model.excluded_count) == (["a", "b"], 2)


@pytest.mark.parametrize(
    ("rows", "column", "message"),
    [
        ([(10, 2, "a", ""), (10, 2, "b", "")], "word", "at 10 s cannot be told"),
        ([(10, 2, "a", ""), (20, 0, "b", "")], "word", "at 20 s has no duration"),
        ([(i, 0.3, str(i), "") for i in range(190)], "word", "190 presentations"),
        ([(10, 1, "a", "The"), (20, 1, "a", "dog")], "word", "continues or restarts"),
        ([(10, 1, "a", "1"), (20, 1, "b", "2"), (30, 1, "a", "1")], "trial", "recurs"),
    ],
)
def test_invalid_presentations_are_rejected(rows, column, message):
    with pytest.raises(InputError, match=message):
        trial_model(build_events(*rows, columns=("stimulus", column)), TIMES)
