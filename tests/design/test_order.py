import numpy as np
import pytest

from lexicortex import encode
from lexicortex.design.betas import trial_model
from lexicortex.design.order import has_fixed_neighbors, has_fixed_runs
from lexicortex.sheets.events import Events

ALL = np.arange(96)
PASSAGES, RUNS = ALL // 4, ALL // 24
ORDERS = {
    "permuted": lambda rng: rng.permutation(ALL),
    "fixed": lambda rng: ALL,
    "passages": lambda rng: rng.permutation(ALL.reshape(-1, 4)).ravel(),
    "blocks": lambda rng: rng.permutation(rng.permuted(ALL.reshape(-1, 12), axis=1)).ravel(),
    "runs": lambda rng: rng.permuted(ALL.reshape(4, -1), axis=1).ravel(),
}


def generate_orders(order, participant_count, runs=4):
    rng = np.random.default_rng(0)
    return [np.split(ORDERS[order](rng), runs) for _ in range(participant_count)]


def is_fixed(orders, group_labels):
    return has_fixed_neighbors(orders, group_labels) or has_fixed_runs(orders, group_labels)


@pytest.mark.parametrize(
    ("order", "group_labels", "is_leaking"),
    [
        ("permuted", ALL, False),
        ("fixed", ALL, True),
        ("fixed", PASSAGES, True),
        ("fixed", RUNS, False),
        ("passages", ALL, True),
        ("passages", PASSAGES, False),
        ("blocks", ALL, True),
        ("runs", ALL, True),
        ("runs", RUNS, False),
    ],
)
def test_only_fixed_orders_leak_on_noise(order, group_labels, is_leaking):
    orders, rng = generate_orders(order, 30), np.random.default_rng(1)
    assert is_fixed(orders, group_labels) == is_leaking
    events = Events(
        10.0 + 5 * np.arange(24), np.full(24, 2.0), {"stimulus": list(map(str, ALL[:24]))}
    )
    model, betas = trial_model(events, np.arange(140.0)), np.zeros((30, 96, 100))
    for participant_betas, runs in zip(betas, orders, strict=True):
        for run in runs:
            participant_betas[run] = model.betas(rng.normal(size=(140, 100)))
    features = sum(rng.normal(size=(24, 20))[topic] for topic in (PASSAGES, ALL // 12, RUNS))
    responses = {str(index): participant_betas for index, participant_betas in enumerate(betas)}
    table = encode(features, responses, groups=group_labels, split="kfold", folds=4, permutations=0)
    effect = (table.score - table.chance).mean()
    assert effect > 0.2 if is_leaking else abs(effect) < 0.05


def test_order_detection_with_few_participants_single_run_or_disjoint_lists():
    assert is_fixed(generate_orders("permuted", 1), ALL)
    assert not is_fixed(generate_orders("permuted", 1), RUNS * 0)
    assert not is_fixed(generate_orders("permuted", 2), ALL)
    assert not is_fixed(generate_orders("permuted", 5, runs=1), ALL)
    halves = [
        [run[run % 2 == i % 2]] for i, [run] in enumerate(generate_orders("permuted", 6, runs=1))
    ]
    assert not is_fixed(halves, ALL)


@pytest.mark.parametrize(("participant_count", "group_size"), [(2, 1), (3, 4), (14, 1), (14, 12)])
@pytest.mark.parametrize("run_count", [1, 2, 4])
def test_independent_permutations_are_accepted(participant_count, group_size, run_count):
    rng, passages = np.random.default_rng(0), np.arange(240).reshape(-1, group_size)
    for _ in range(10):
        orders = [
            np.split(rng.permutation(passages).ravel(), run_count) for _ in range(participant_count)
        ]
        assert not is_fixed(orders, np.arange(240) // group_size)
