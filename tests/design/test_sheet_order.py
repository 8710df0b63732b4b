"""The check of the presentation order, on the sheets of ready-made betas."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from lexicortex import encode
from lexicortex.config import build_context
from lexicortex.errors import InputError
from lexicortex.validation.study import check_study
from tests.design.test_order import ALL, ORDERS, PASSAGES, RUNS

STIMULUS_IDS = np.array([f"s{index}" for index in ALL])
PARTICIPANT_COUNT = 12
DESIGNS = ORDERS | {
    "sessions": lambda rng: rng.permuted(ALL.reshape(2, -1), axis=1).ravel(),
    "fixed in half": lambda rng: ALL if rng.random() < 0.4 else rng.permutation(ALL),
}


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def generate_orders(design):
    rng = np.random.default_rng(0)
    return [DESIGNS[design](rng) for _ in range(PARTICIPANT_COUNT)]


def build_trial_table(order):
    columns = {"stimulus": STIMULUS_IDS[order], "run": RUNS + 1, "onset": 5.0 * (ALL % 24)}
    return pd.DataFrame(columns).set_index(order)


def write_study(files, stimulus_columns=None, kind="encoding"):
    """`files` has, for each participant, each file's trials sheet by the file's name."""
    rows = []
    for participant, sheets in enumerate(files):
        for name, trials in sheets.items():
            stem = f"p{participant}_{name}"
            np.save(stem, np.ones((len(trials), 3)))
            trials.to_csv(f"{stem}.csv", index=False)
            rows.append(
                {"participant": participant, "file": f"{stem}.npy", "trials": f"{stem}.csv"}
            )
    pd.DataFrame(rows).to_csv("recordings.csv", index=False)
    stimuli = {"stimulus": STIMULUS_IDS, "text": STIMULUS_IDS, **(stimulus_columns or {})}
    pd.DataFrame(stimuli).to_csv("stimuli.csv", index=False)
    split = {} if kind == "voxelwise" else {"split": "kfold"}
    return {
        "name": "order",
        "stimuli": "stimuli.csv",
        "recordings": "recordings.csv",
        "models": {"random": {"kind": "random"}},
        "analyses": {"main": {"kind": kind, "folds": 4, **split}},
    }


def is_rejected(study):
    try:
        check_study(build_context(study))
    except InputError as error:
        if "the same neighbours" not in str(error):
            raise
        return True
    return False


@pytest.mark.parametrize(
    ("design", "group_labels", "is_leaking"),
    [
        ("permuted", ALL, False),
        ("fixed", ALL, True),
        ("fixed", RUNS, False),
        ("fixed in half", ALL, True),
        ("passages", ALL, True),
        ("passages", PASSAGES, False),
        ("runs", PASSAGES, True),
        ("runs", RUNS, False),
        ("sessions", ALL, True),
    ],
)
def test_only_rejected_designs_leak_autocorrelated_noise(design, group_labels, is_leaking):
    orders, rng = generate_orders(design), np.random.default_rng(1)
    study = write_study(
        [{"all": build_trial_table(order)} for order in orders], {"group": group_labels}
    )
    assert is_rejected(study) == is_leaking
    # AR(1) noise over the trials of a run, plus an offset for each run and for each session.
    noise = lfilter([1], [1, -0.5], rng.normal(size=(len(orders), 4, 24, 100)), axis=2)
    noise += 0.3 * rng.normal(size=(len(orders), 4, 1, 100))
    noise += 0.3 * rng.normal(size=(len(orders), 2, 1, 100)).repeat(2, axis=1)
    responses = {
        str(index): noise[index].reshape(len(ALL), -1)[np.argsort(order)]
        for index, order in enumerate(orders)
    }
    topics = sum(rng.normal(size=(24, 20))[labels] for labels in (PASSAGES, RUNS, ALL // 48))
    table = encode(topics, responses, groups=group_labels, split="kfold", folds=4, permutations=0)
    effect = (table.score - table.chance).mean()
    print(f"{design}: {effect:.3f}")
    assert effect > 0.08 if is_leaking else abs(effect) < 0.04


LAYOUTS = {
    "run column": lambda trials: {"all": trials[["stimulus", "run"]].sort_index()},
    "block column": lambda trials: {"all": trials[["stimulus"]].assign(Block_ID=RUNS)},
    "onsets that restart": lambda trials: {"all": trials[["stimulus", "onset"]]},
    "order column": lambda trials: {"all": trials[["stimulus"]].assign(order=ALL).sort_index()},
    "file per run": lambda trials: {
        f"part{run}": rows[["stimulus"]].sort_index() for run, rows in trials.groupby("run")
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("design", ["fixed", "permuted"])
def test_order_is_read_from_each_layout(layout, design):
    files = [LAYOUTS[layout](build_trial_table(order)) for order in generate_orders(design)[:3]]
    assert is_rejected(write_study(files)) == (design == "fixed")


@pytest.mark.parametrize("kind", ["encoding", "mlp", "voxelwise"])
def test_stimuli_sheet_runs_are_rejected_unless_grouped_or_random(kind):
    files = [{"all": build_trial_table(ALL)[["stimulus"]]}]
    study = write_study(files, {"run": RUNS}, kind)
    assert is_rejected(study)
    assert not is_rejected(study | {"recordings": {"file": "recordings.csv", "random_order": True}})
    study["analyses"]["main"]["group"] = "run"
    assert not is_rejected(study)


@pytest.mark.parametrize("participant_count", [1, 3])
@pytest.mark.parametrize("order", [ALL, np.argsort(STIMULUS_IDS)])
def test_rows_sorted_by_stimulus_are_accepted(participant_count, order):
    trials = build_trial_table(order)[["stimulus"]]
    for sheets in (
        {"all": trials},
        {"all": trials.assign(trial=ALL, run=1)},
        {"run-1": trials, "run-2": trials},
        {"all": pd.concat([trials.assign(run=1), trials.assign(run=2)])},
    ):
        assert not is_rejected(write_study([sheets] * participant_count))


def test_unsorted_rows_of_named_runs_are_the_order():
    trials = build_trial_table(generate_orders("permuted")[0])[["stimulus"]]
    assert is_rejected(write_study([{"run-1": trials, "run-2": trials}] * 3))
    assert not is_rejected(write_study([{"all": trials}] * 3))


def test_hemispheres_are_not_counted_as_repeated_runs():
    files = [
        dict.fromkeys(["hemi-L", "hemi-R"], build_trial_table(order))
        for order in generate_orders("permuted")[:2]
    ]
    assert not is_rejected(write_study(files))
