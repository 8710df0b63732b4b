"""The `mlp` analysis, one network at a time, with torch's built-in layers, gradients and Adam."""

from itertools import islice

import numpy as np
import torch
from sklearn.metrics import r2_score

from tests.reference.encoding import compute_rank, reflect_pattern


def iterate_predictions(
    features, images, train, test, initial_weights, learning_rate=0.001, dtype=torch.float64
):
    """Yield the test stimuli's predictions minus the training mean, after each epoch."""
    feature_scales = features[train].std(axis=0, ddof=1)
    is_varying = np.ptp(features[train], axis=0) > 0
    x = np.where(is_varying, features - features[train].mean(axis=0), 0) / np.where(
        is_varying, feature_scales, 1
    )
    y = images - images[train].mean(axis=0)
    scale = y[train].std()
    x, y = torch.tensor(x, dtype=dtype), torch.tensor(y / scale, dtype=dtype)
    hidden_layer, output_layer = (
        torch.nn.Linear(*initial_weights.shape[::-1]),
        torch.nn.Linear(len(initial_weights), y.shape[1]),
    )
    network = torch.nn.Sequential(hidden_layer, torch.nn.Tanh(), output_layer).to(dtype)
    with torch.no_grad():
        for weights in network.parameters():
            weights.zero_()
        hidden_layer.weight.copy_(initial_weights)
    optimiser = torch.optim.Adam(network.parameters(), learning_rate)
    while True:
        optimiser.zero_grad()
        torch.nn.functional.mse_loss(network(x[train]), y[train]).backward()
        optimiser.step()
        yield network(x[test]).detach().numpy() * scale


def predict_images(features, images, train, test, initial_weights, epochs, **options):
    return next(
        islice(
            iterate_predictions(features, images, train, test, initial_weights, **options),
            epochs - 1,
            None,
        )
    )


def select_best_epoch(
    features, images, train, validation, initial_weights, patience, max_epochs, **options
):
    observed, errors = images[validation] - images[train].mean(axis=0), []
    for predicted in iterate_predictions(
        features, images, train, validation, initial_weights, **options
    ):
        errors.append(((predicted - observed) ** 2).sum())
        best_epoch = int(np.argmin(errors)) + 1
        if len(errors) in (max_epochs, best_epoch + patience):
            break
    return best_epoch


def compute_scores(images, train, test, predicted, precision):
    """Return one stimulus's (r2, rank) by (score, chance)."""
    centred = images - images[train].mean(axis=0)
    reflected, mean_image = reflect_pattern(centred, test, precision), np.zeros_like(predicted)
    gains = [r2_score(y, predicted) - r2_score(y, mean_image) for y in (centred[test], reflected)]
    r2 = r2_score(centred[test], predicted), r2_score(centred[test], mean_image) + np.mean(gains)
    return [r2, compute_rank(predicted, centred, test, precision)]
