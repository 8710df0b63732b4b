from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score

from lexicortex.analyses.mlp import network, prediction
from lexicortex.analyses.mlp.arrays import predict_images
from lexicortex.analyses.mlp.training import (
    Dataset,
    TrainingTask,
    initialize_weights,
    select_epoch_counts,
    split_validation_set,
    train_and_predict,
)
from lexicortex.cross_validation.splits import Fold, make_folds
from lexicortex.errors import InputError
from tests.reference import mlp as reference
from tests.reference.encoding import estimate_precision


def simulate_linear_data(count=20, features=6, voxel_count=30, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, features))
    return x, x @ rng.normal(size=(features, voxel_count)) + noise * rng.normal(
        size=(count, voxel_count)
    ) + 5


def build_uneven_tasks(features, voxel_count, hidden):
    """Return tasks that differ in their numbers of training stimuli, test stimuli and voxels."""
    index_ranges = [(range(0, 14), range(14, 20)), (range(3, 20), range(2)), (range(1, 11), [19])]
    return [
        TrainingTask(
            Fold(np.array(train), np.array([], int), np.array(test)),
            torch.arange(voxel_count) >= fold_index,
            initialize_weights(hidden, features, 0, fold_index),
        )
        for fold_index, (train, test) in enumerate(index_ranges)
    ]


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float64, 1e-8), (torch.float32, 1e-2)])
@pytest.mark.parametrize(("task_count", "voxel_count"), [(3, 30), (3, 1500), (1, 1500)])
def test_batched_training_matches_reference(dtype, tolerance, task_count, voxel_count):
    x, y = simulate_linear_data(voxel_count=voxel_count)
    x[:, 0] = 0.1
    tasks, epochs = build_uneven_tasks(6, voxel_count, 100)[:task_count], [40, 25, 7][:task_count]
    actual = train_and_predict(
        Dataset(torch.tensor(x), torch.tensor(y), dtype), tasks, 0.001, epochs
    )
    for task, predicted, count in zip(tasks, actual, epochs, strict=True):
        voxel_mask, fold = task.voxel_mask.numpy(), task.fold
        expected = reference.predict_images(
            x, y[:, voxel_mask], fold.train, fold.test, task.initial_weights, count
        )
        assert (
            np.abs(predicted.numpy()[:, voxel_mask] - expected).max() < tolerance * expected.std()
        )
        assert not predicted[:, ~task.voxel_mask].any()
    assert (voxel_count * 100 > network.CPU_BLOCK_SIZE) == (voxel_count == 1500)


def test_batched_early_stopping_matches_reference():
    x, y = simulate_linear_data(noise=3)
    tasks = build_uneven_tasks(6, 30, 10)
    actual = select_epoch_counts(
        Dataset(torch.tensor(x), torch.tensor(y), torch.float64), tasks, 0.02, 5, 60
    )
    expected = [
        reference.select_best_epoch(
            x,
            y[:, task.voxel_mask.numpy()],
            task.fold.train,
            task.fold.test,
            task.initial_weights,
            5,
            60,
            learning_rate=0.02,
        )
        for task in tasks
    ]
    assert actual == expected
    assert len(set(actual)) > 1


def test_predict_images_matches_reference(monkeypatch):
    monkeypatch.setattr(prediction, "Dataset", partial(Dataset, dtype=torch.float64))
    x, y = simulate_linear_data(10, noise=2)
    y[:, 0], y[:, 1], y[3, 1], y[5, 2] = 1, 0, 1, np.nan
    actual = predict_images(x, y, hidden=8, learning_rate=0.02, patience=4, seed=3)
    folds = make_folds(list("abcdefghij"), np.arange(10), "word-disjoint", 0, [], 0)
    precision = estimate_precision(y[:, np.isfinite(y).all(axis=0)], folds)
    for test in range(10):
        train, initial_weights = np.delete(np.arange(10), test), initialize_weights(8, 6, 3, test)
        voxel_mask = np.isfinite(y).all(axis=0) & (np.ptp(y[train], axis=0) > 0)
        validation_fold, images = (
            split_validation_set(train, np.arange(10), 3, test),
            y[:, voxel_mask],
        )
        epochs = reference.select_best_epoch(
            x,
            images,
            validation_fold.train,
            validation_fold.test,
            initial_weights,
            4,
            2000,
            learning_rate=0.02,
        )
        (expected,) = reference.predict_images(
            x, images, train, [test], initial_weights, epochs, learning_rate=0.02
        )
        assert actual.epochs[test] == epochs
        assert np.isnan(actual.predicted[test, ~voxel_mask]).all()
        np.testing.assert_allclose(actual.predicted[test, voxel_mask], expected, atol=1e-5)
        scores = reference.compute_scores(images, train, test, expected, precision)
        np.testing.assert_allclose(actual.scores[:, test], scores, atol=1e-7)


@pytest.mark.parametrize("split", [{}, {"split": "kfold", "folds": 4}])
def test_held_out_groups_and_texts_do_not_leak(split):
    x, y = simulate_linear_data(24)
    texts, groups = [f"w{i}" for i in range(24)], np.arange(24) // 3
    texts[9] = "W0."
    settings = {"texts": texts, "groups": groups, "hidden": 10, "max_epochs": 30, **split}
    before = predict_images(x, y, **settings)
    y[[0, 1, 2, 9]] *= -7
    x[[1, 2, 9]] += 3
    after = predict_images(x, y, **settings)
    np.testing.assert_array_equal(after.predicted[0], before.predicted[0])
    assert not np.allclose(after.predicted, before.predicted)


def test_results_depend_on_seed_but_not_on_scale_or_thread_count(monkeypatch):
    monkeypatch.setattr(prediction, "CPU_BATCH_BYTES", 10**6)
    x, y = simulate_linear_data()
    actual, threads = predict_images(x, y, epochs=20), torch.get_num_threads()
    scaled = predict_images(1e3 * x - 4, 1e-6 * y + 1, epochs=20)
    np.testing.assert_allclose(scaled.scores[0], actual.scores[0], atol=1e-4)
    assert not np.allclose(predict_images(x, y, epochs=20, seed=1).predicted, actual.predicted)
    torch.set_num_threads(3)
    try:
        np.testing.assert_array_equal(predict_images(x, y, epochs=20).predicted, actual.predicted)
    finally:
        torch.set_num_threads(threads)


def test_constant_features_score_exactly_chance():
    _, y = simulate_linear_data()
    actual = predict_images(np.full((20, 3), 0.1), y, epochs=5)
    np.testing.assert_array_equal(actual.scores[..., 0], actual.scores[..., 1])
    assert (actual.scores[1] == 0.5).all()


def score_nonlinear_data(seed=0):
    """Return the R² of the network and of ridge, on images that are nonlinear in the features."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, 4))
    sources = np.column_stack([x[:, 0] * x[:, 1], np.abs(x[:, 2]), x[:, 3]])
    y = sources @ rng.normal(size=(3, 50)) + 0.3 * rng.normal(size=(200, 50))
    actual = predict_images(x, y, split="kfold", folds=4)
    ridge = np.empty_like(y)
    for fold in make_folds(list(map(str, range(200))), np.arange(200), "kfold", 4, [], 0):
        train = np.union1d(fold.train, fold.tune)
        model = RidgeCV(np.logspace(-2, 5, 8)).fit(x[train], y[train])
        ridge[fold.test] = model.predict(x[fold.test]) - y[train].mean(axis=0)
    return actual.scores[0, :, 0].mean(), r2_score(actual.observed.T, ridge.T)


def test_network_outperforms_ridge_on_nonlinear_data():
    network_r2, ridge_r2 = score_nonlinear_data()
    assert network_r2 > max(0.6, ridge_r2 + 0.3)


def compute_null_effects(count, **settings):
    """Return each simulated participant's mean score − chance.

    The features have 12 categories, and the noise SD depends on the first feature.
    """
    rng = np.random.default_rng(0)
    x = np.repeat(rng.normal(size=(12, 20)), 5, axis=0) + 0.3 * rng.normal(size=(60, 20))
    noise_sd = np.where(x[:, 0] > 0, 5, 1)
    return np.array(
        [
            prediction.compute_effect_moments(predict_images(x, noise, **settings))[:, 0]
            for noise in rng.normal(size=(count, 60, 100)) * noise_sd[:, None]
        ]
    )


@pytest.mark.parametrize(
    ("count", "settings"),
    [(40, {"split": "kfold", "folds": 5}), pytest.param(40, {}, marks=pytest.mark.slow)],
)
def test_scores_are_at_chance_on_noise(count, settings):
    r2, rank = compute_null_effects(count, **settings).T
    assert abs(rank.mean()) < 3 * rank.std(ddof=1) / count**0.5 < 0.025
    assert abs(r2.mean()) < 3 * r2.std(ddof=1) / count**0.5 < 0.002


@given(st.lists(st.integers(0, 6), min_size=3, max_size=40), st.integers(0, 9))
def test_validation_set_has_whole_groups_and_leaves_training_stimuli(labels, seed):
    group_labels, train = np.array([9, *labels]), np.arange(1, len(labels) + 1)
    fold = split_validation_set(train, group_labels, seed, 0)
    assert sorted([*fold.train, *fold.test]) == list(train)
    assert len(fold.test) >= 1
    assert len(fold.train) >= 2
    if len(labels) > 3 and len(set(labels)) > 1:
        assert set(group_labels[fold.train]).isdisjoint(group_labels[fold.test])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": np.full((20, 2), np.nan)}, "finite stimulus × feature"),
        ({"images": np.ones((19, 9))}, "features has 20, images has 19"),
        ({"images": np.ones((20, 9))}, "fewer than 3 finite, varying"),
        ({"images": np.eye(20, 20_001) + np.arange(20)[:, None], "hidden": 10_000}, "the limit"),
    ],
)
def test_invalid_arrays_are_rejected(change, message):
    x, y = simulate_linear_data()
    with pytest.raises(InputError, match=message):
        predict_images(**{"features": x, "images": y} | change)
