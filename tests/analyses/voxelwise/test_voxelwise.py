from dataclasses import replace

import numpy as np
import pytest
from himalaya.backend import get_backend, set_backend
from himalaya.kernel_ridge import KernelRidgeCV
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold
from threadpoolctl import threadpool_limits

from lexicortex.analyses.voxelwise import targets as targets_module
from lexicortex.analyses.voxelwise.arrays import fit_stimuli, fit_story
from lexicortex.analyses.voxelwise.designs import Design, check_design_size
from lexicortex.analyses.voxelwise.engine import cross_validate
from lexicortex.analyses.voxelwise.fitter import Fitter, sample_kernel_weights
from lexicortex.analyses.voxelwise.maps import average_results, build_tested_maps
from lexicortex.analyses.voxelwise.permutations import draw_circular_shifts, sample_columns
from lexicortex.analyses.voxelwise.settings import FitSettings, FoldSettings
from lexicortex.analyses.voxelwise.splits import (
    iterate_inner_splits,
    make_contiguous_folds,
    make_group_folds,
)
from lexicortex.analyses.voxelwise.story import (
    StoryRun,
    build_regressors,
    draw_story_shifts,
    make_story_folds,
)
from lexicortex.analyses.voxelwise.targets import Responses, Targets, standardize_responses
from lexicortex.errors import InputError
from tests.reference import voxelwise as reference
from tools.calibration.voxelwise import TR, simulate_series, simulate_story

PENALTIES = np.array([0.1, 3, 100])
ROW_COUNT = 48
FOLDS = make_contiguous_folds(np.arange(ROW_COUNT, dtype=float), 4, 2)


def create_targets(*responses, permutations=None, sample_size=None, voxel_indices=None):
    participants = []
    for index, values in enumerate(responses):
        scores, channels = standardize_responses(values)[0], np.arange(values.shape[1])
        indices = channels if voxel_indices is None else voxel_indices[index]
        participants.append(Responses(scores.__getitem__, indices, {"all": channels}))
    no_permutations = np.empty((0, len(responses[0])), int)
    return Targets(
        participants, no_permutations if permutations is None else permutations, sample_size, 0
    )


def fit_kernel(x, folds, responses):
    labels = np.arange(len(x))
    return cross_validate(lambda: [[(x, 1)]], folds, responses, PENALTIES, labels)[0]


def create_fitter(responses, permutations=()):
    design = Design(
        FOLDS, permutations, np.asarray, [], np.arange(ROW_COUNT), len(permutations) > 0
    )
    return Fitter(design, responses, PENALTIES)


def simulate_responses(rng, x, strengths):
    signal = x @ rng.normal(size=(x.shape[1], len(strengths))) / np.sqrt(x.shape[1])
    return 7 + signal * strengths + rng.normal(size=signal.shape)


@pytest.mark.parametrize("width", [3, 70], ids=["primal", "dual"])
def test_cross_validate_matches_reference_with_and_without_shift(width):
    rng = np.random.default_rng(width)
    x = rng.normal(size=(ROW_COUNT, width))
    y = simulate_responses(rng, x, [0, 3])
    x[:, 0] *= np.isin(np.arange(ROW_COUNT), FOLDS[1].test)  # constant in one fold's training
    shift = np.roll(np.arange(ROW_COUNT), 17)
    fit = fit_kernel(1e3 + x, FOLDS, create_targets(y, permutations=shift[None]))
    columns = np.hstack([y, y[shift]]).T
    expected = [
        reference.cross_validate([[(x, 1)]], column, FOLDS, PENALTIES) for column in columns
    ]
    np.testing.assert_allclose(np.c_[fit.r.mean(axis=0), fit.compute_r2()], expected, atol=1e-4)
    assert len(np.unique(fit.selection.penalty_index)) > 1


def test_banded_ridge_matches_reference():
    rng = np.random.default_rng(1)
    bands = {"a": rng.normal(size=(ROW_COUNT, 3)), "b": rng.normal(size=(ROW_COUNT, 40))}
    y = simulate_responses(rng, bands["a"], [2]) + simulate_responses(rng, bands["b"], [1])
    fits = list(create_fitter(create_targets(y)).fit_joint("set", bands, 2, 0))
    maps = {(model, key): v[0] for model, [fit] in fits for key, v in fit.maps.items()}
    candidates = [
        [band for band in zip(bands.values(), weights, strict=True) if band[1]]
        for weights in sample_kernel_weights(2, 2, 0)
    ]
    full_r2, a, b = (
        reference.cross_validate(subset, y[:, 0], FOLDS, PENALTIES)[1]
        for subset in (candidates, candidates[:1], candidates[1:2])
    )
    actual = [maps[key] for key in (("set", "r2"), ("a", "gain:set"), ("set", "shared:set"))]
    np.testing.assert_allclose(actual, [full_r2, full_r2 - b, a + b - full_r2], atol=1e-4)


def test_scores_match_himalaya_estimator():
    rng = np.random.default_rng(2)
    x = rng.normal(size=(300, 200))
    y = simulate_responses(rng, x, np.linspace(0.5, 3, 30))
    folds = make_contiguous_folds(np.arange(300.0), 5, 0)
    actual = fit_kernel(x, folds, create_targets(y)).r.mean(axis=0)
    expected = []
    for fold in folds:
        model = KernelRidgeCV(200 * PENALTIES, cv=4, fit_intercept=True, warn=False)
        predicted = model.fit(x[fold.train], y[fold.train]).predict(x[fold.test])
        expected.append(np.diag(np.corrcoef(predicted.T, y[fold.test].T), 30))
    assert np.abs(actual - np.mean(expected, axis=0)).mean() < 0.01


def test_results_are_independent_of_threads_blocks_and_other_participants(monkeypatch):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(ROW_COUNT, 60))
    y, other, permutations = (
        simulate_responses(rng, x, np.ones(9)),
        rng.normal(size=(ROW_COUNT, 5)),
        np.array([rng.permutation(ROW_COUNT) for _ in range(4)]),
    )

    def compute_r(*responses):
        return fit_kernel(x, FOLDS, create_targets(*responses, permutations=permutations)).r

    with threadpool_limits(1):
        alone = compute_r(y)
    with threadpool_limits(2):
        np.testing.assert_array_equal(compute_r(y), alone)
    monkeypatch.setattr(targets_module, "BLOCK_SIZE", 7)
    monkeypatch.setattr(targets_module, "MAX_CACHED_VALUES", 0)
    np.testing.assert_allclose(compute_r(other, y)[:, 25:], alone, atol=1e-5)


def test_penalty_selection_ignores_held_out_responses():
    rng = np.random.default_rng(4)
    x, y = (
        rng.normal(size=(ROW_COUNT, 5)),
        standardize_responses(rng.normal(size=(ROW_COUNT, 20)))[0],
    )
    changed = y.copy()
    changed[:, np.setdiff1d(np.arange(ROW_COUNT), FOLDS[1].train)] = 9
    fits = [
        fit_kernel(
            x,
            FOLDS,
            Targets(
                [Responses(v.__getitem__, np.arange(20), {"a": np.arange(20)})],
                np.empty((0, ROW_COUNT), int),
                1,
                0,
            ),
        ).selection
        for v in (y, changed)
    ]
    np.testing.assert_array_equal(fits[0].error[1], fits[1].error[1])
    assert not np.array_equal(fits[0].error[0], fits[1].error[0])


@given(st.integers(150, 400), st.integers(3, 12), st.integers(0, 6))
def test_contiguous_folds_cover_the_rows_and_keep_their_gap(row_count, fold_count, gap):
    folds = make_contiguous_folds(0.72 * np.arange(row_count), fold_count, 0.72 * gap)
    assert np.concatenate([fold.test for fold in folds]).tolist() == list(range(row_count))
    for fold in folds:
        assert np.abs(fold.train[:, None] - fold.test).min() == gap + 1
    validated_folds = [
        fold for split in iterate_inner_splits(folds) for fold in split.validation_indices
    ]
    assert np.bincount(validated_folds).tolist() == [min(fold_count - 1, 4)] * fold_count


@given(st.integers(0, 99), st.sampled_from([0.5, 1.5, 2]), st.sets(st.integers(0, 6), min_size=1))
def test_regressors_are_delayed_sums(seed, tr, delays):
    rng = np.random.default_rng(seed)
    onsets = np.sort(rng.integers(-20, 40 * tr * 4, 90) / 4)  # many fall exactly on a volume
    features, run = rng.normal(size=(90, 2)), StoryRun(("w",) * 90, tuple(onsets), tr, 40)
    expected = reference.build_regressors(features, onsets, tr, 40, sorted(delays))
    np.testing.assert_allclose(build_regressors(run, features, sorted(delays)), expected, atol=1e-5)


def test_default_delays_are_in_seconds():
    run = StoryRun(("w",), (10.1,), 0.5, 60)
    fast = build_regressors(run, np.ones((1, 1)), None)
    assert run.times[fast.sum(axis=1) == 1].tolist() == np.arange(10.5, 18.5, 0.5).tolist()
    slow = build_regressors(replace(run, tr=2, volume_count=15), np.ones((1, 1)), [1, 2, 3, 4])
    np.testing.assert_array_equal(fast[::4], slow)


def test_repeated_story_is_excluded_from_training():
    words, onsets = tuple(f"w{n}" for n in range(200)), np.arange(200.0)
    first = StoryRun(words, tuple(onsets), 2, 105)
    later_and_cut = StoryRun(words[:150], tuple(onsets[:150] + 10), 2, 85)
    clock = np.concatenate([first.times, later_and_cut.times - 10])
    folds, notes = make_story_folds([first, later_and_cut], FoldSettings())
    assert not notes
    for fold in folds:
        assert np.abs(clock[fold.train, None] - clock[fold.test]).min() > 12


def simulate_sessions(run_count, length):
    """Return runs of the same 40 sentences in random orders, and each volume's sentence mask."""
    rng, runs, indicators = np.random.default_rng(0), [], []
    onsets = (8 * np.arange(40)[:, None] + 0.4 * np.arange(length)).ravel()
    for order in (rng.permutation(40) for _ in range(run_count)):
        words = tuple(
            f"s{sentence}w{word_index}" for sentence in order for word_index in range(length)
        )
        runs.append(StoryRun(words, tuple(onsets), 2, 165))
        marks = build_regressors(runs[-1], np.eye(40)[order.repeat(length)], None)
        indicators.append(marks.reshape(165, -1, 40).any(axis=1))
    return runs, np.vstack(indicators)


@pytest.mark.parametrize("length", [1, 4, 6])
def test_reordered_recurring_sentences_are_excluded_from_training(length):
    runs, indicators = simulate_sessions(2, length)
    for recurring in "apart", "allow":
        folds, [note] = make_story_folds(runs, FoldSettings(recurring=recurring))
        shared = [
            (indicators[f.train].any(axis=0) & indicators[f.test].any(axis=0)).any() for f in folds
        ]
        assert any(shared) == (recurring == "allow") == ("left out" not in note)
    with pytest.raises(InputError, match="fit betas"):
        make_story_folds(simulate_sessions(5, length)[0], FoldSettings())


def test_passage_repeated_in_next_run_is_excluded_from_training():
    onsets, words = tuple(np.arange(400) / 2), [f"w{n}" for n in range(700)]
    runs = [StoryRun(tuple(words[start : start + 400]), onsets, 2, 100) for start in (0, 300)]
    clock = np.concatenate([runs[0].times, runs[1].times + 150])
    for fold in make_story_folds(runs, FoldSettings())[0]:
        assert np.abs(clock[fold.train, None] - clock[fold.test]).min() > 0


@given(st.integers(30, 60), st.integers(3, 7), st.integers(0, 99))
def test_group_folds_match_scikit_learn(group_count, fold_count, seed):
    rows, groups = np.arange(group_count), np.arange(2 * group_count + 7) % group_count
    options = {"n_splits": fold_count, "shuffle": True, "random_state": seed}
    for group_labels, expected in (
        (rows, KFold(**options).split(rows)),
        (groups, GroupKFold(**options).split(groups, groups=groups)),
    ):
        actual = [
            (f.train.tolist(), sorted(f.test))
            for f in make_group_folds(group_labels, fold_count, seed)
        ]
        assert actual == [(train.tolist(), test.tolist()) for train, test in expected]


def test_shifts_stay_in_their_run_and_away_from_zero():
    permutations = draw_circular_shifts(
        [(n, range(n), 10, 1 + (n < 99)) for n in (100, 100, 60)], 500, 0
    )
    assert len(permutations) == len(np.unique(permutations, axis=0)) == 81
    np.testing.assert_array_equal(permutations[:, :100] + 100, permutations[:, 100:200])
    assert (np.sort(permutations[:, 200:]) == np.arange(200, 260)).all()
    assert (permutations[:, 0].min(), permutations[:, 0].max()) == (10, 90)


def test_runs_of_unequal_length_get_equal_shifts():
    words, onsets = tuple(f"w{n}" for n in range(190)), np.arange(190.0)
    plain = StoryRun(words, tuple(onsets), 2, 100)
    padded = StoryRun(words, tuple(onsets + 6), 2, 108)
    cut = StoryRun(words[:70], tuple(onsets[:70]), 2, 40)
    another = StoryRun(words[::-1], tuple(onsets), 2, 300)
    one, other, short = (
        draw_story_shifts(subset, [plain, padded, cut, another], FitSettings(), 0)
        for subset in ([plain], [padded, another], [cut])
    )
    np.testing.assert_array_equal(other[: len(one), 3:103] - 3, one)
    assert (np.sort(other) == np.arange(408)).all()
    assert (one != np.arange(100)).all()
    assert (short != np.arange(40)).all()


def test_null_sample_covers_each_region_and_grows_with_voxel_count():
    regions = {"small": np.arange(3), "large": np.arange(100, 5000), "lost": np.arange(0)}
    columns = sample_columns(np.arange(100_000), regions, 10, None, 0)
    assert columns.pool_indices.shape == (10, 400)
    assert [indices.shape[1] for indices in columns.regions.values()] == [3, 266, 0]
    for name, indices in columns.regions.items():
        assert np.isin(columns.channel_indices[indices], regions[name]).all()
        assert (np.arange(1, 11) == columns.permutation_indices[indices].T).all()


def test_group_null_includes_shared_variance():
    """Copies of one participant, under other masks, are no more evidence than that one."""
    rng = np.random.default_rng(5)
    x, y = rng.normal(size=(ROW_COUNT, 4)), rng.normal(size=(ROW_COUNT, 300))
    voxel_indices = [np.arange(300), np.arange(50, 300), np.arange(250)]
    permutations = np.array([rng.permutation(ROW_COUNT) for _ in range(20)])
    shared = create_targets(
        *(y[:, indices] for indices in voxel_indices),
        permutations=permutations,
        sample_size=60,
        voxel_indices=voxel_indices,
    )
    results = create_fitter(shared, permutations).fit_model(x)
    common, mean = average_results(results, voxel_indices)
    assert common.tolist() == list(range(50, 250))
    assert mean.null.size > 600
    single = average_results(results[:1], voxel_indices[:1])[1]
    assert (
        np.abs(build_tested_maps(mean)["p"] - build_tested_maps(single)["p"][50:250]).max() < 0.06
    )


def test_fit_story_detects_cluster_and_partitions_variance():
    rng = np.random.default_rng(6)
    onsets, a = simulate_story(rng, 300, 6)
    b = rng.normal(size=(len(onsets), 6))
    y = simulate_series(rng, 300, np.full(200, 0.5))
    for features, patch in (a, slice(0, 25)), (b, slice(25, 50)):
        signal = (
            reference.build_regressors(features, onsets, TR, 300, [2, 3])
            .reshape(300, 2, 6)
            .sum(axis=1)
        )
        y[:, patch] += signal / signal.std() @ rng.normal(size=(6, 25)) / 2
    y[:, -1], y[5, -2] = 3, np.nan
    regions = {"a": np.arange(25), "b": np.arange(25, 50), "lost": [199]}
    result = fit_story(
        {"a": a, "b": b},
        {"one": y},
        onsets=onsets,
        tr=TR,
        regions=regions,
        joint={"both": ["a", "b"]},
        permutations=20,
        null_voxels=60,
    )
    maps = result.maps["one"]
    hits = maps["a"]["q"] <= 0.05
    assert hits[:25].sum() >= 23
    assert hits[25:].sum() <= 4
    assert np.isnan(maps["a"]["r"][-2:]).all()
    gains = result.scores.query("metric == 'gain:both'").set_index(["model", "region"]).score
    assert min(gains["a", "a"], gains["b", "b"]) > 0.25
    assert max(abs(gains["a", "b"]), abs(gains["b", "a"])) < 0.03
    assert set(result.tests.query("region == 'lost'").test) == {"none"}


def test_exponential_tail_detects_small_cluster():
    """Ranks among 1,000 null values would need 60 of these 3,000 voxels."""
    rng = np.random.default_rng(9)
    x = rng.normal(size=(100, 3))
    y = simulate_responses(rng, x, 4 * (np.arange(3000) < 5))
    result = fit_stimuli({"m": x}, {"p": y}, null_voxels=10, penalties=[1])
    assert np.flatnonzero(result.maps["p"]["m"]["q"] <= 0.05).tolist() == [0, 1, 2, 3, 4]


@pytest.mark.slow
def test_results_are_independent_of_himalaya_backend():
    x = np.random.default_rng(0).normal(size=(30, 2))
    arguments = {"features": {"a": x, "b": x**2}, "responses": {"p": x}, "joint": {"s": ["a", "b"]}}
    expected = fit_stimuli(**arguments, permutations=0).scores
    set_backend("torch")
    try:
        assert fit_stimuli(**arguments, permutations=0).scores.equals(expected)
        assert get_backend().name == "torch"
    finally:
        set_backend("numpy")


def test_grouping_prevents_leakage_of_passage_offsets():
    rng = np.random.default_rng(7)
    groups = np.arange(120) // 4
    x, y = rng.normal(size=(30, 50))[groups], rng.normal(size=(30, 40))[groups]
    y = y + 0.3 * rng.normal(size=y.shape)
    grouped, leaky = (
        fit_stimuli({"m": x}, {"p": y}, groups=labels, permutations=20).scores.iloc[0]
        for labels in (groups, None)
    )
    assert abs(grouped.score) < 0.1 < grouped.p
    assert leaky.score > 0.7


def test_r_is_not_negative_on_noise_and_is_zero_for_a_constant_model():
    rng = np.random.default_rng(8)
    models = {"m": rng.normal(size=(60, 20)), "flat": np.full((60, 2), 0.1)}
    result = fit_stimuli(models, {"p": rng.normal(size=(60, 1000))}, folds=10, permutations=0)
    assert abs(result.maps["p"]["m"]["r"].mean()) < 0.03
    assert not result.maps["p"]["flat"]["r"].any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"groups": [0, 1] * 15}, "as many groups"),
        ({"folds": 20}, "folds=20 is invalid for 30 stimuli"),
        ({"features": {"m": np.ones((29, 2))}}, "not 30 rows"),
        ({"features": {"m": np.full((30, 2), np.nan)}}, "must be a finite"),
        ({"responses": {"p": np.ones((30, 2))}}, "No voxel of 'p'"),
        ({"joint": {"s": ["m", "n"]}}, "no model is named 'n'"),
        ({"group_test": "t"}, "group_test='t' is invalid"),
        ({"delay": 1}, "Did you mean 'delays'"),
    ],
)
def test_invalid_arguments_raise_value_error(change, message):
    x = np.random.default_rng(0).normal(size=(30, 2))
    with pytest.raises(ValueError, match=message):
        fit_stimuli(**{"features": {"m": x}, "responses": {"p": x}} | change)


def test_oversized_design_raises_input_error():
    check_design_size(30_000, 4096)
    with pytest.raises(InputError, match="too many"):
        check_design_size(30_000, 16_000)
