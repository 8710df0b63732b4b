import numpy as np
import pytest

from lexicortex.analyses.encoding.model_selection import select_best_layer
from lexicortex.cross_validation.design import Design
from tests.analyses.encoding.cases import CPU, make_split_folds, make_target, simulate_responses
from tests.reference import metrics as reference
from tests.reference.encoding import PENALTIES


def select_layers(layers, trials, folds):
    design = Design(np.arange(len(trials)), folds)
    scores, layer_indices = select_best_layer(
        layers, design, [make_target(trials, folds)], PENALTIES, CPU
    )
    return scores[0], layer_indices[0]


@pytest.mark.parametrize(
    ("split", "stimulus_count"), [("words", 20), ("sentences", 20), ("kfold", 56)]
)
def test_select_best_layer_matches_reference(split, stimulus_count):
    rng = np.random.default_rng(2)
    layers = [rng.normal(size=(stimulus_count, feature_count)) for feature_count in (3, 8, 30)]
    trials, folds = (
        rng.normal(size=(stimulus_count, 12)),
        make_split_folds(split, stimulus_count, rng),
    )
    expected, layer_indices = reference.select_best_layer(layers, trials, folds)
    assert len(set(layer_indices)) > 1
    scores, actual_indices = select_layers(layers, trials, folds)
    assert list(actual_indices) == layer_indices
    np.testing.assert_allclose(scores, expected)


@pytest.mark.parametrize("split", ["words", "sentences"])
def test_simulated_layer_is_selected_with_few_validation_stimuli(split):
    rng = np.random.default_rng(0)
    layers = list(rng.normal(size=(6, 40, 5)))
    scores, layer_indices = select_layers(
        layers, simulate_responses(layers[4], rng, 40, signal=0.5), make_split_folds(split, 40, rng)
    )
    assert set(layer_indices) == {4}
    assert scores[:, 0].mean() > 0.8
