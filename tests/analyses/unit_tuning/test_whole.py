import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp

from lexicortex.analyses.unit_tuning.significance import run_accuracy_tests
from lexicortex.analyses.unit_tuning.whole import unit_tuning
from lexicortex.errors import InputError
from tests.analyses.unit_tuning.cases import QUICK_SETTINGS, simulate_study
from tests.reference import unit_tuning as reference
from tests.workflow.running import CHECKOUT


@pytest.fixture(scope="module")
def study():
    return simulate_study()


@pytest.fixture(scope="module")
def default_tables(study):
    return unit_tuning(study.spikes, study.trials, **QUICK_SETTINGS)


def join_notes(tables):
    return "\n".join(tables["notes"].note)


def drop_trials(study, session, condition, keep=0):
    trials = study.trials
    rows = trials[(trials.session == session) & (trials.condition == condition)]
    return trials.drop(rows.index[keep:])


@pytest.mark.filterwarnings("ignore:Precision loss")
def test_unit_classification_matches_reference():
    study = simulate_study(gain=30)
    expected = reference.classify_units(study.spikes, study.trials, list("aeiuo"))
    units = unit_tuning(study.spikes, study.trials, **QUICK_SETTINGS)["units"]
    assert set(expected.tuning) == {"sharp", "broad", "none"}
    rows = units[units.excluded == ""][expected.columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(rows, expected, check_dtype=False, atol=0, rtol=1e-7)


def test_documented_example_recovers_the_simulated_tuning():
    page = (CHECKOUT / "docs" / "unit-tuning.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names := {})
    tables = names["tables"]
    assert tables["order"].query("region == 'STG' and stands_out").condition.sum() == "aeiuo"
    assert tables["areas"].set_index("area").broad["STG"] >= 32
    assert (tables["tests"].query("family == 'accuracy'").q <= 0.05).all()


def test_row_order_and_silent_units_change_nothing(study, default_tables):
    spikes, trials = study.spikes.dropna().sample(frac=1, random_state=0), study.trials[::-1]
    reordered_tables = unit_tuning(spikes, trials, **QUICK_SETTINGS)
    for name in "scores", "confusion", "folds":
        pd.testing.assert_frame_equal(reordered_tables[name], default_tables[name])
    silent = default_tables["units"].excluded == "silent"
    pd.testing.assert_frame_equal(
        reordered_tables["units"], default_tables["units"][~silent].reset_index(drop=True)
    )
    assert silent.sum() == 1
    assert "1 silent unit(s)" in join_notes(default_tables)


def test_auditory_units_are_neither_tested_nor_decoded(study, default_tables):
    units = default_tables["units"].merge(study.truth)
    auditory_units = units[units.kind == "auditory"]
    assert auditory_units.excluded.tolist() == ["auditory"] * 2
    assert not auditory_units[["responsive", "decoded"]].any(axis=None)


def test_a_condition_missing_from_a_session(study):
    tables = unit_tuning(study.spikes, drop_trials(study, "S02", "i"), **QUICK_SETTINGS)
    units = tables["units"]
    rows = units[units.session == "S02"]
    assert rows.tuned.any()
    assert rows.r2.isna().all()
    assert not rows.decoded.any()
    assert tables["scores"].n_units[0] == units.decoded.sum() > 0
    assert "leaves out session 'S02'" in join_notes(tables)
    assert "Session 'S02' has fewer than two trials of 'i'" in join_notes(tables)


def test_fewer_trials_than_folds(study, default_tables):
    tables = unit_tuning(study.spikes, drop_trials(study, "S02", "i", keep=4), **QUICK_SETTINGS)
    assert tables["folds"].fold.max() == 4
    assert tables["scores"].n_units.equals(default_tables["scores"].n_units)
    assert "decoded in 4 folds, not 6" in join_notes(tables)


def test_too_few_trials_to_decode_at_all():
    study = simulate_study(trials=2)
    tables = unit_tuning(study.spikes, study.trials)
    assert tables["scores"].score.isna().all()
    assert set(tables["tests"].test) == {"none"}
    assert "Region 'all' is not decoded" in join_notes(tables)


@pytest.mark.parametrize("count", [2, 3, 4, 11])
def test_any_number_of_conditions(count):
    names = [f"c{number}" for number in range(count)][::-1]
    study = simulate_study({"A": {"cosine": 60}}, conditions=names, trials=12, controls=0)
    tables = unit_tuning(study.spikes, study.trials, order=names, permutations=2, drops=5, folds=3)
    assert tables["scores"].score[0] > 1.5 / count
    assert tables["classes"].classes.max() == count
    assert (tables["areas"].broad[0] >= 48) == (count >= 4)
    assert tables["order"].query("region == 'A'").condition.tolist() == names * (count >= 4)
    assert "too few for a test" in join_notes(tables)


def test_the_published_test_of_accuracy(study):
    tables = unit_tuning(study.spikes, study.trials, accuracy_test="t", **QUICK_SETTINGS)
    folds = tables["folds"].query("region == 'STG'").score
    [p] = tables["tests"].query("family == 'accuracy' and region == 'STG'").p
    assert p == pytest.approx(ttest_1samp(folds, 0.2, alternative="greater").pvalue)


def make_decoding_result(score):
    """Return a result for two conditions, with perfect accuracy at the fixed penalty."""
    return SimpleNamespace(
        trial_scores=np.full((2, 1), score), fixed_penalty_outputs=np.eye(2)[:, None]
    )


def test_a_score_at_chance_is_not_significant():
    nulls = {"all": np.linspace(0.3, 0.7, 99)[:, None]}
    [test] = run_accuracy_tests({"all": make_decoding_result(0.5)}, nulls, "permutation")
    assert (test.statistic, test.p) == (0.5, 0.51)
    assert (
        run_accuracy_tests({"all": make_decoding_result(0.6)}, nulls, "permutation")[0].statistic
        == 1
    )


def test_single_area_permutations_are_pooled_once():
    def compute_p_values(**nulls):
        regions = dict.fromkeys(nulls, make_decoding_result(1))
        return [test.p for test in run_accuracy_tests(regions, nulls, "permutation")]

    null = np.linspace(0.3, 0.7, 10)[:, None]
    assert compute_p_values(all=null, A=null) == [1 / 11] * 2
    assert compute_p_values(all=null, A=null[::-1]) == [1 / 21] * 2


def test_every_window_outside_the_recording_and_a_wrong_order_are_listed(study):
    trials = study.trials.assign(start=study.trials.cue - 0.5, stop=study.trials.onset + 0.3)
    with pytest.raises(InputError) as error:
        unit_tuning(study.spikes, trials, order=list("aeiou")[:4])
    assert re.findall(r"'(baseline|response|peak|bins|order)'", str(error.value)) == [
        "baseline",
        "peak",
        "order",
    ]
    assert "All trials cover -0.5 to" in str(error.value)


def test_a_spike_on_an_edge_belongs_to_the_later_window():
    onsets = (1000.1 + 3.3 * np.arange(12)).round(1)
    trials = {"session": 1, "condition": [1, 2] * 6, "cue": onsets - 0.5, "onset": onsets}
    spikes = {"session": 1, "unit": 1, "time": np.r_[onsets, (onsets + 0.2).round(1)]}
    assert unit_tuning(spikes, trials, **QUICK_SETTINGS)[
        "tuning"
    ].response.tolist() == pytest.approx([5, 5])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"baseline": [-1000, 0]}, "not in ms"),
        ({"response": [0.2, 0]}, "start first"),
        ({"peak": [0, 0.25]}, "whole number of bins"),
        ({"order": list("aeiua")}, "more than once"),
        ({"fold": 3}, "Did you mean 'folds'"),
    ],
)
def test_invalid_settings_are_rejected(study, settings, message):
    with pytest.raises(ValueError, match=message):
        unit_tuning(study.spikes, study.trials, **settings)


def test_blocked_conditions_are_rejected_unless_allowed(study):
    trials = study.trials.copy()
    is_task_trial = (trials.session == "S02") & ~trials.control
    trials.loc[is_task_trial, "condition"] = sorted(trials.condition[is_task_trial])
    with pytest.raises(InputError, match="'S02' have their conditions in blocks"):
        unit_tuning(study.spikes, trials, **QUICK_SETTINGS)
    messages = unit_tuning(study.spikes, trials, blocked="allow", **QUICK_SETTINGS)["notes"].note
    assert messages.str.contains("'S02' have their conditions in blocks").sum() == 1
