import warnings

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import FirstLevelModel
from pydantic import ValidationError
from scipy.stats import ttest_1samp

from lexicortex.analyses.glm.fitting import fit_participant, write_participant_maps
from lexicortex.analyses.glm.group_results import build_region_tables, write_maps_and_figures
from lexicortex.analyses.glm.group_tests import compute_group_maps, compute_region_tests
from lexicortex.analyses.glm.model import LinearModel, Timing
from lexicortex.analyses.glm.settings import Glm
from lexicortex.analyses.glm.storage import open_fits
from lexicortex.errors import InputError
from lexicortex.sheets.events import Events
from lexicortex.sheets.runs import Run
from lexicortex.simulate.bold import Response, SimulatedParticipant, white
from lexicortex.study.simulated_runs import SimulatedRuns
from tests.reference.first_level import build_design_matrix, contrast
from tools.calibration.glm import CONTRASTS, NOISES, Paradigm, simulate_noise, simulate_signal

TIMES = 2.0 * np.arange(80)
AUDITORY_MINUS_VISUAL = dict.fromkeys(["calculaudio", "clicDaudio", "clicGaudio", "phraseaudio"], 1)
AUDITORY_MINUS_VISUAL |= {name.replace("audio", "video"): -1 for name in AUDITORY_MINUS_VISUAL}
AUDITORY_MINUS_VISUAL |= {"damier_H": -1, "damier_V": -1}


def build_timing(*rows):
    onsets, durations, labels = zip(*rows, strict=True)
    return Timing(Events(np.array(onsets), np.array(durations), {"trial_type": [*labels]}), TIMES)


def parse_contrast(value):
    return Glm(kind="glm", runs="runs.tsv", contrasts={"c": value}).contrasts["c"]


def fit_files(directory, runs, contrasts, column="trial_type", impulses=False):
    """Call the functions of both rules, with one run for each participant."""
    settings = Glm(
        kind="glm", runs="runs.tsv", contrasts=contrasts, column=column, impulses=impulses
    )
    paths = {run.participant: directory / f"{run.participant}.h5" for run in runs}
    for run in runs:
        fit = fit_participant([run], settings.get_model_settings())
        write_participant_maps(directory / run.participant, fit, run.file)
        fit.save(paths[run.participant])
    with open_fits(list(paths), list(paths.values())) as fits:
        scores, tests, notes = build_region_tables(fits, {name: {} for name in fits}, "crossed-t")
        output_directories = directory / "group", directory / "figures"
        notes += write_maps_and_figures(
            *output_directories, fits, scores, tests, "crossed-t", runs[0].file
        )
    return tests, " ".join(notes)


def test_contrasts_are_sums_or_weights():
    assert parse_contrast("2 * a - (b + 'c d') / 2 + -e") == {
        "a": 2,
        "b": -0.5,
        "c d": -0.5,
        "e": -1,
    }
    assert parse_contrast({1: 1, "x-y": -1}) == {"1": 1, "x-y": -1}
    for expression in "a * b", "a + 1", "a b", "a / 0", "a - a", "f(a)":
        with pytest.raises(ValidationError):
            parse_contrast(expression)


def test_runs_have_common_effects_and_separate_nuisance_terms():
    rng = np.random.default_rng(0)
    rows = [[(10 + 12 * i, 3, kinds[i % len(kinds)]) for i in range(11)] for kinds in ("ab", "abc")]
    confounds, values = rng.normal(size=(2, 80, 2)), rng.normal(50, 1, (2, 80, 5))
    runs = [
        build_timing(*run_rows)._replace(confounds=c)
        for run_rows, c in zip(rows, confounds, strict=True)
    ]
    actual = LinearModel(runs, {"c": {"a": 1, "c": -1}}).fit(values.copy())
    designs = [
        build_design_matrix(*zip(*run_rows, strict=True), TIMES, confounds=confounds[i]).rename(
            columns=lambda name, i=i: name if name in "abc" else f"{name}.{i}"
        )
        for i, run_rows in enumerate(rows)
    ]
    expected = contrast(pd.concat(designs).fillna(0), np.vstack(values), {"a": 1, "c": -1})
    np.testing.assert_allclose([actual.effects[0], actual.t[0]], expected, rtol=1e-6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(10, 2, "a"), (30, 2, "bb")], "needs the condition 'b'.*Did you mean 'bb'"),
        ([(10, 2, "a"), (10, 2, "b")], "cannot be estimated"),
        ([(10, 2, "a"), (159, 1, "b")], "cannot be estimated"),
        ([(159, 1, "a"), (159.5, 0.1, "b")], "cannot be estimated"),
        ([(10, 2, "a"), (30, 0, "b")], "impulses"),
    ],
)
def test_invalid_contrasts_are_rejected(rows, message):
    with pytest.raises(InputError, match=message):
        LinearModel([build_timing(*rows)], {"c": {"a": 1, "b": -1}})


def test_group_tests_detect_simulated_effect_and_are_calibrated():
    design = SimulatedRuns(runs=1, tr=0.5, autocorrelation=0.5)
    ids, has_effect = [f"s{i}" for i in range(20)], np.arange(2020) < 20
    fits = []
    for name in map(str, range(8)):
        responses = [Response("common", 1, has_effect)]
        participant = SimulatedParticipant(
            ids, ["The dog ran"] * 20, design, responses, white(2020), name
        )
        [(timeline, values)] = participant.session("1")
        model = LinearModel(
            [Timing(timeline.events, timeline.times)], {"c": parse_contrast("sentence - probe")}
        )
        fits.append(model.fit([values]))
    t = np.vstack([fit.t for fit in fits])
    maps = compute_group_maps(fits, "c", [np.asarray] * 8, "t-test")
    np.testing.assert_allclose([maps["t"], maps["p"]], ttest_1samp(t, 0)[:2])
    maps = compute_group_maps(fits, "c", [np.asarray] * 8)
    assert (maps["q"][has_effect] < 0.05).all()
    assert 0.03 < (maps["p"][~has_effect] < 0.05).mean() < 0.065
    regions = {"in": np.flatnonzero(has_effect), "out": np.flatnonzero(~has_effect)}
    regions["empty"] = np.empty(0, int)
    tests = compute_region_tests(fits, [regions] * 8)
    assert (tests.q < 0.05).tolist() == [True, False, False]
    assert tests.test.tolist() == ["crossed-t", "crossed-t", "none"]


@pytest.mark.parametrize(("tr", "autocorrelation", "runs"), [(0.5, 0.5, 1), (2, 0.4, 3), (1, 0, 1)])
def test_participant_p_is_calibrated_for_first_order_noise(tr, autocorrelation, runs):
    design, ids = (
        SimulatedRuns(runs=runs, tr=tr, autocorrelation=autocorrelation),
        list(map(str, range(40))),
    )
    participant = SimulatedParticipant(ids, ["The dog ran"] * 40, design, [], white(20_000))
    timelines, values = zip(*participant.session("1"), strict=True)
    fit = LinearModel(
        [Timing(timeline.events, timeline.times) for timeline in timelines], drift="cubic"
    ).fit(values)
    assert 0.03 < (fit.p < 0.05).mean() < 0.056
    assert (fit.p < 0.001).mean() < 0.0015
    assert ((np.abs(fit.t) > 2).mean() > 0.06) == (autocorrelation > 0)


@pytest.mark.parametrize("noise", NOISES[1:])
@pytest.mark.parametrize("tr", [0.4, 3])
def test_participant_p_is_calibrated_for_higher_order_noise(tr, noise):
    rng = np.random.default_rng(0)
    run = Paradigm("blocks", 60, 3, 5, 12).build_timing(tr, rng)
    fit = LinearModel([run], CONTRASTS).fit([simulate_noise(noise, run.times, 4000, rng)])
    assert 0.025 < (fit.p <= 0.05).mean() < 0.06
    assert (fit.p <= 0.001).mean() < 0.0025


def test_participant_p_is_calibrated_with_each_condition_once_per_run():
    """Each run's design spans its low frequencies, so only repeats can show their noise."""
    rng = np.random.default_rng(0)
    runs = [
        build_timing(
            *((4 + 5 * index, 3, f"c{label}") for index, label in enumerate(rng.permutation(28)))
        )
        for _ in range(4)
    ]
    series = (simulate_noise(NOISES[1], TIMES, 500, rng) for _ in runs)
    assert 0.025 < (LinearModel(runs).fit(series).p <= 0.05).mean() < 0.065


@pytest.mark.parametrize("has_one_order", [True, False])
def test_group_p_allows_for_shared_stimulus_responses(has_one_order):
    rng = np.random.default_rng(0)
    amplitudes, fits = rng.standard_normal((60, 1020)), []
    amplitudes[::2, :20] += 3  # a true effect of condition `a`
    for index in range(12):
        order_rng = np.random.default_rng(0 if has_one_order else index)
        run = Paradigm("events", 60, 3, 1, 6).build_timing(2, order_rng)
        values = simulate_noise("white", run.times, 1020, rng) + simulate_signal(run, amplitudes)
        # Participants' runs may end at different times.
        run = run._replace(times=run.times[: len(values) - index % 3])
        fits.append(LinearModel([run], CONTRASTS).fit([values[: len(run.times)]]))
    fixed, crossed = (
        compute_group_maps(fits, "difference", [np.asarray] * 12, test)
        for test in ("t-test", "crossed-t")
    )
    assert (fixed["p"][20:] <= 0.05).mean() > 0.4
    assert 0.02 < (crossed["p"][20:] <= 0.05).mean() < 0.07
    assert (crossed["q"][:20] <= 0.05).all()


@pytest.mark.slow
def test_localizer_maps_match_nilearn(data, tmp_path):
    bold, events, mask = (
        data / "localizer" / f for f in ("bold.nii.gz", "events.tsv", "mask.nii.gz")
    )
    run = Run(participant="p", session="1", file=bold, events=events, tr=2.4, mask=mask)
    contrasts = {"heard-seen": AUDITORY_MINUS_VISUAL} | {
        name: {name: 1} for name in list(AUDITORY_MINUS_VISUAL)[::5]
    }
    tests, notes = fit_files(tmp_path, [run], contrasts)
    brain_mask = nib.load(mask).get_fdata() > 0
    with warnings.catch_warnings(action="ignore"):
        nilearn_model = FirstLevelModel(
            2.4, hrf_model="spm", noise_model="ols", signal_scaling=False
        )
        nilearn_model.set_params(mask_img=mask).fit(bold, pd.read_csv(events, sep="\t"))
    for name, condition_weights in contrasts.items():
        vector = np.array(
            [condition_weights.get(column, 0) for column in nilearn_model.design_matrices_[0]]
        )
        for kind, output in ("t", "stat"), ("effect", "effect_size"):
            actual = nib.load(tmp_path / "p" / f"{name}_{kind}.nii.gz").get_fdata()
            expected = nilearn_model.compute_contrast(vector, output_type=output).get_fdata()[
                brain_mask
            ]
            np.testing.assert_allclose(
                actual[brain_mask], expected, atol=1e-5 * np.abs(expected).max()
            )
            assert np.isnan(actual[~brain_mask]).all()
    t = nib.load(tmp_path / "p" / "heard-seen_t.nii.gz").get_fdata()
    assert 1050 < (np.abs(t) > 4).sum() < 1150
    assert "TR of 1 s, but the runs sheet gives 2.4 s" in notes
    assert set(tests.test) == {"none"}


def test_word_rate_is_significant_in_every_story_region(data, tmp_path):
    events = data / "alice" / "events.tsv"
    runs = [
        Run(participant=file.stem, session="1", file=file, events=events, tr=2)
        for file in sorted(events.parent.glob("s*.tsv"))
    ]
    tests, _ = fit_files(tmp_path, runs, {"rate": {"event": 1}}, column=None, impulses=True)
    assert tests.region.tolist() == ["LATL", "RATL", "LPTL", "LIPL", "LPreM", "LIFG"]
    assert set(tests.n) == {27}
    assert tests.statistic.between(7, 13).all()
    assert (tests.q < 0.05).all()


def test_cifti_runs_give_cifti_maps(tmp_path):
    axes = (
        nib.cifti2.SeriesAxis(0, 2, 80),
        nib.cifti2.BrainModelAxis.from_surface([1, 4, 5], 9, "CortexLeft"),
    )
    (events := tmp_path / "events.tsv").write_text("onset\tduration\ttrial_type\n10\t5\t../a b\n")
    runs = []
    for seed, name in enumerate("pq"):
        values = np.random.default_rng(seed).normal(size=(80, 3))
        nib.Cifti2Image(values, axes).to_filename(file := tmp_path / f"{name}.dtseries.nii")
        runs.append(Run(participant=name, session="1", file=file, events=events, tr=2))
    fit_files(tmp_path, runs, {})
    expected = contrast(build_design_matrix([10], [5], ["a"], TIMES), values, {"a": 1})[1]
    [participant_map], [group] = (
        list(tmp_path.glob(f"{name}/*_t.dscalar.nii")) for name in ("q", "group")
    )
    np.testing.assert_allclose(nib.load(participant_map).get_fdata()[0], expected, rtol=1e-4)
    assert nib.load(group).shape == (1, 3)
