"""Events sheets, against BIDS and nilearn."""

import numpy as np
import pandas as pd
import pytest
from nilearn.glm.first_level import make_first_level_design_matrix

from lexicortex.analyses.glm.model import LinearModel, Timing
from lexicortex.analyses.voxelwise.settings import FitSettings
from lexicortex.analyses.voxelwise.story import StoryRun, make_story_folds
from lexicortex.design.betas import trial_model
from lexicortex.design.regressors import build_regressors
from lexicortex.errors import InputError
from lexicortex.recordings.runs import open_runs
from lexicortex.sheets.events import read_events
from lexicortex.sheets.runs import read_runs
from tests.recordings.file_writers import write_tsv

TIMES = 2.0 * np.arange(200)


def open_table_run(directory, events_text, start_time=0):
    np.savetxt(directory / "bold.tsv", np.random.default_rng(0).normal(size=(200, 2)))
    (directory / "events.tsv").write_text(events_text)
    columns = {"participant": "a", "session": 1, "file": "bold.tsv", "events": "events.tsv"}
    columns |= {"tr": 2, "start_time": start_time}
    path = write_tsv(directory / "runs.tsv", **{name: [value] for name, value in columns.items()})
    return open_runs(read_runs(path)["a"])


def make_modulated_events():
    """Return 40 events of two conditions, and nilearn's regressors of shape (200, 2)."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"onset": rng.uniform(0, 380, 40).round(2), "duration": 1.0})
    table["trial_type"] = ["surprisal", "word"] * 20
    table["modulation"] = np.where(table.trial_type == "word", 1, rng.normal(size=40).round(2))
    design = make_first_level_design_matrix(TIMES, table, "spm", drift_model=None)
    return table, design[["surprisal", "word"]].to_numpy()


@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ","}])
def test_glm_with_modulation_matches_nilearn(tmp_path, options):
    table, design = make_modulated_events()
    table.to_csv(tmp_path / "events.csv", index=False, **options)
    model = LinearModel([Timing(read_events(tmp_path / "events.csv"), TIMES)])
    bold = design @ [[100], [-40]] + np.random.default_rng(0).normal(0, 1e-3, (200, 1))
    np.testing.assert_allclose(model.fit([bold]).effects[:, 0], [100, -40], atol=0.01)


def test_betas_remove_modulated_nuisance_events(tmp_path):
    table, design = make_modulated_events()
    stimuli = pd.DataFrame({"onset": [30, 130, 230], "duration": 2, "stimulus": list("abc")})
    pd.concat([table, stimuli]).to_csv(tmp_path / "events.csv", index=False)
    betas = trial_model(read_events(tmp_path / "events.csv"), TIMES).betas(design)
    np.testing.assert_allclose(betas, 0, atol=1e-8)


@pytest.mark.parametrize(
    ("cell", "message"),
    [("n/a", "at 9 s has no 'modulation'"), ("AM", "row 3.*rename it"), ("inf", "row 3.*finite")],
)
def test_invalid_modulation_is_refused(tmp_path, cell, message):
    path = write_tsv(tmp_path / "events.tsv", onset=[1, 9], duration=[1, 1], modulation=[2, cell])
    with pytest.raises(InputError, match=message):
        read_events(path).get_amplitudes()


@pytest.mark.parametrize("missing", ["n/a", "", "NA"])
def test_rows_without_onset_are_omitted_and_counted(tmp_path, missing):
    rows = f"4\t1\tword\n{missing}\t{missing}\tresponse\n12\t{missing}\tprobe\n"
    dataset = open_table_run(tmp_path, f"onset\tduration\ttrial_type\n{rows}")
    events = dataset.scans[0].events
    assert (events.onsets.tolist(), events.durations.tolist()) == ([4, 12], [1, 0])
    assert events.column("trial_type") == ["word", "probe"]
    assert dataset.notes == ["Left out 1 row(s) of the events that have no onset."]
    with pytest.raises(InputError, match="no row has an 'onset'"):
        open_table_run(tmp_path, f"onset\tduration\tword\n{missing}\t1\tdog\n")


def test_duplicate_columns_are_refused_only_if_used(tmp_path):
    columns = {"onset": [4], "duration": [1], "word": ["dog"], "hit": [1], "Hit": ["yes"]}
    events = read_events(write_tsv(tmp_path / "events.tsv", **columns)).filter_nonempty("word")
    assert events.columns == {"word": ["dog"]}
    with pytest.raises(InputError, match="'hit' more than once"):
        events.column("hit")
    with pytest.raises(InputError, match="'onset' more than once"):
        read_events(write_tsv(tmp_path / "events.tsv", **columns, Onset=[5]))


@pytest.mark.parametrize("header", ["Trial Type", "TrialType"])
def test_trial_type_header_may_be_written_as_words(tmp_path, header):
    path = write_tsv(tmp_path / "events.tsv", onset=[4], duration=[1], **{header: ["probe"]})
    events = read_events(path)
    assert events.column("trial_type") == events.column(header) == ["probe"]


def test_events_long_before_the_run_are_not_modelled(tmp_path):
    rows = "-90\t5\tinstructions\n-60\t80\tblock\n50\t5\tblock\n"
    dataset = open_table_run(tmp_path, f"onset\tduration\ttrial_type\n{rows}")
    assert LinearModel([Timing(dataset.scans[0].events, TIMES)]).names == ["block"]
    assert "1 event(s) end over 24 s before" in dataset.notes[0]
    design = build_regressors(np.array([-90.0, -60]), np.array([0, 80.0]), np.arange(2), 2, TIMES)
    assert not design[:, 0].any()
    assert design[5, 1] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    ("start_time", "last_onset", "message"),
    [(-200, 190, None), (300, 690, None), (250, 390, "not milliseconds"), (-8000, 390, "start_t")],
)
def test_large_start_time_must_fit_the_events(tmp_path, start_time, last_onset, message):
    text = "onset\tduration\tword\n" + "".join(f"{t}\t0.3\tw{t}\n" for t in range(last_onset))
    if message:
        with pytest.raises(InputError, match=message):
            open_table_run(tmp_path, text, start_time)
        return
    (scan,) = open_table_run(tmp_path, text, start_time).scans
    story = StoryRun.from_events(scan.events, scan.times, 2)
    assert (len(story.words), story.onsets[0]) == (last_onset, -start_time)
    folds, _ = make_story_folds([story], FitSettings())
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(200))
