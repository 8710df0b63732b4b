from collections import Counter

import numpy as np
import pytest

from lexicortex import encode
from lexicortex.config import build_context
from lexicortex.design.betas import trial_model
from lexicortex.design.regressors import build_regressors
from lexicortex.errors import InputError
from lexicortex.sheets.stimuli import read_stimuli
from lexicortex.simulate.bold import Response, SimulatedParticipant, white
from lexicortex.simulate.paradigm import build_session_timelines
from lexicortex.simulate.rule_parameters import get_session_noise, list_simulated_targets
from lexicortex.simulate.sentences import write_stimuli
from lexicortex.study.simulated_runs import SimulatedRuns
from lexicortex.validation.simulation import check_simulation

TEXTS = [f"The {a} saw the {b}." for a in ("dog", "nurse", "boy") for b in ("cat", "tree", "car")]
IDS = [f"s{i}" for i in range(9)]
SHEET = {"simulated": "runs.tsv"}


def simulate_session(design, responses, noise=1, name="1"):
    participant = SimulatedParticipant(IDS, TEXTS, design, responses, white(400))
    return participant, list(participant.session(name, noise))


def make_context(simulate, **study):
    return build_context(
        {"name": "s", "simulate": simulate, "models": {"m": {"kind": "random"}}, **study}
    )


def test_the_papers_design_has_its_580_volumes_and_two_repeats():
    ids, design = [f"s{i}" for i in range(240)], SimulatedRuns(runs=10, repeats=2, tr=0.5)
    timelines = build_session_timelines(
        ids, ["The bird was red."] * 240, design, np.random.default_rng(0)
    )
    assert [len(timeline.times) for timeline in timelines] == [580] * 10
    run_stimuli = [timeline.events.merged("trial").column("stimulus") for timeline in timelines]
    assert Counter(name for run in run_stimuli for name in run) == dict.fromkeys(ids, 2) | {"": 40}


def test_noise_has_its_size_and_autocorrelation():
    _, runs = simulate_session(SimulatedRuns(tr=0.5, autocorrelation=0.36, drift=0), [], noise=2)
    values = runs[0][1]
    assert values.std() == pytest.approx(2, rel=0.02)
    assert (values[1:] * values[:-1]).mean() / 4 == pytest.approx(0.6, abs=0.03)
    _, runs = simulate_session(SimulatedRuns(drift=3), [], noise=1e-9)
    assert runs[0][1].var(axis=0).mean() ** 0.5 == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("kind", ["word", "sentence", "common"])
def test_response_has_its_strength_channels_and_timing(kind):
    channel_mask = np.arange(400) < 300
    participant, [(timeline, values)] = simulate_session(
        SimulatedRuns(runs=1, drift=0), [Response(kind, 0.4, channel_mask)], noise=1e-9
    )
    assert values[:, channel_mask].var(axis=0).mean() ** 0.5 == pytest.approx(0.4, rel=0.02)
    assert np.abs(values[:, ~channel_mask]).max() < 1e-6
    words = timeline.events.filter_nonempty("word")
    codes = np.array([participant.words.index(word) for word in words.column("word")])
    timings = {"word": (words.onsets, words.durations), "sentence": words.spans("trial")}
    for name, (onsets, durations) in timings.items():
        design = build_regressors(onsets, durations, codes, len(participant.words), timeline.times)
        residuals = values - design @ np.linalg.lstsq(design, values)[0]
        assert (np.abs(residuals).max() < 1e-4) == (kind in (name, "common"))


def test_model_response_gives_betas_linear_in_its_features_in_every_session():
    features, session_betas = np.random.default_rng(0).normal(size=(9, 2)), []
    for name in "12":
        responses = [Response("model", 1, features=features)]
        _, [(timeline, values)] = simulate_session(SimulatedRuns(runs=1), responses, 1e-9, name)
        model = trial_model(timeline.events, timeline.times, drift="cubic", equalise=False)
        session_betas.append(model.betas(values)[np.argsort(model.stimuli)])
    design = np.column_stack([features, np.ones(9)])
    np.testing.assert_allclose(
        design @ np.linalg.lstsq(design, session_betas[0])[0], session_betas[0], atol=1e-3
    )
    assert np.corrcoef(session_betas[0].ravel(), session_betas[1].ravel())[0, 1] > 0.9999


@pytest.mark.slow
def test_betas_of_noise_hardly_credit_a_model_of_length_once_equalised(tmp_path):
    write_stimuli(tmp_path / "stimuli.tsv", 60, 0)
    stimuli = read_stimuli(tmp_path / "stimuli.tsv")
    betas = np.zeros((2, 100, 60, 3, 25))
    for index, repeat in np.ndindex(100, 3):
        design = SimulatedRuns()
        participant = SimulatedParticipant(
            stimuli.ids, stimuli.texts, design, [], white(25), str(index), 1
        )
        for timeline, values in participant.session(str(repeat)):
            for equalise in 0, 1:
                model = trial_model(timeline.events, timeline.times, equalise=equalise)
                rows = [stimuli.ids.index(name) for name in model.stimuli]
                betas[equalise, index, rows, repeat] = model.betas(values)
    length = np.array([[len(text), text.count(" ")] for text in stimuli.texts], float)
    datasets = ({str(index): item for index, item in enumerate(kind)} for kind in betas)
    tables = (encode(length, item, texts=stimuli.texts, permutations=0) for item in datasets)
    plain, equalised = ((table.score - table.chance).mean() for table in tables)
    assert plain > equalised
    assert abs(equalised) < 0.02


@pytest.mark.parametrize(
    ("simulate", "study", "message"),
    [
        ({}, {"recordings": {"runs": SHEET}}, "only if it has 'runs'"),
        ({"runs": {}}, {"recordings": {"runs": "own.tsv"}}, "can only be"),
        ({"runs": {}, "signal": {"model": "m"}}, {"recordings": {"runs": SHEET}}, "Move it"),
        ({"runs": {"signal": {"model": "n"}}}, {}, "runs.signal: no model is named 'n'"),
        ({"runs": {"signal": {"strength": 1}}}, {}, "give a 'model', or a 'response'"),
        ({"runs": {"runs": 3, "repeats": 2}}, {}, "shared evenly"),
        ({"runs": {}}, {"recordings": {"run": SHEET}}, "Did you mean 'runs'"),
    ],
)
def test_invalid_run_settings_are_rejected(simulate, study, message):
    with pytest.raises(InputError, match=message):
        check_simulation(make_context(simulate, **study))


def test_only_what_the_analyses_use_is_simulated():
    def list_target_sheets(kind, **study):
        item = {"kind": kind} | ({"runs": SHEET} if kind == "glm" else {})
        targets = list_simulated_targets(make_context({"runs": {}}, analyses={"a": item}, **study))
        return {path.name for path in targets} & {"runs.tsv", "recordings.tsv"}

    assert list_target_sheets("encoding") == {"recordings.tsv"}
    assert (
        list_target_sheets("glm")
        == list_target_sheets("encoding", recordings={"runs": SHEET})
        == {"runs.tsv"}
    )


def test_adding_a_condition_does_not_change_other_participants():
    conditions = {"3T": {}, "7T": {"noise": 0.5, "participants": 1}}
    one, both = (make_context({"runs": {"conditions": c}}) for c in ({"3T": {}}, conditions))
    sheet = one.layout.simulated / "runs.tsv"
    runs, design = both.get_runs(sheet), both.study.simulate.runs
    assert one.get_runs(sheet)["P02"] == runs["P02"]
    assert set(get_session_noise(design, runs["P02"]).values()) == {1}
    assert get_session_noise(design, runs["P01"])["7T-1"] == 0.5
