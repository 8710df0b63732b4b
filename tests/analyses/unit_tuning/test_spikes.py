import shutil
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from pynwb import NWBHDF5IO, NWBFile

from lexicortex.analyses.unit_tuning.settings import NwbColumns, UnitMethod
from lexicortex.analyses.unit_tuning.spikes.nwb import read_nwb
from lexicortex.analyses.unit_tuning.spikes.storage import load_spikes, save_spikes
from lexicortex.analyses.unit_tuning.spikes.tabular import (
    build_spikes_from_columns,
    read_spike_sheets,
)
from lexicortex.errors import InputError
from tests.analyses.unit_tuning.cases import save_nwb, save_sheets, simulate_study

AREAS = {"STG": {"cosine": 2}, "rAC": {"sharp": 1, "silent": 1}}
CONTINUOUS = {"start": None, "stop": None}


@pytest.fixture(scope="module")
def study():
    return simulate_study(AREAS, sessions=2, trials=4, controls=4, gain=10)


def read_as_sheets(directory, study, missing="error"):
    return read_spike_sheets(**save_sheets(directory, study), missing=missing)


def assert_spikes_equal(actual, expected):
    pd.testing.assert_frame_equal(actual.units, expected.units)
    pd.testing.assert_frame_equal(
        *(spikes.trials.drop(columns="place") for spikes in (actual, expected)), check_like=True
    )
    for a, b in zip(actual.times, expected.times, strict=True):
        np.testing.assert_array_equal(a, b)
    assert (actual.conditions, actual.notes) == (expected.conditions, expected.notes)


def test_sheets_nwb_arrays_and_the_saved_form_are_the_same(tmp_path, study):
    sheets = read_as_sheets(tmp_path, study)
    assert [len(times) > 0 for times in sheets.times] == [True, True, True, False]
    names = {"condition": "vowel", "cue": "beep", "onset": "speech", "control": "listening"}
    files = save_nwb(tmp_path, study, names)
    assert_spikes_equal(read_nwb(files[::-1], NwbColumns(**names, **CONTINUOUS), "error"), sheets)
    assert_spikes_equal(build_spikes_from_columns(study.spikes, study.trials), sheets)
    save_spikes(tmp_path / "saved.h5", sheets)
    assert_spikes_equal(load_spikes(tmp_path / "saved.h5"), sheets)

    with pytest.raises(InputError, match=r"no column 'condition'.*'vowel'.*columns: \{condition"):
        read_nwb(files, NwbColumns(), "error")
    with pytest.raises(InputError, match="more than once"):
        read_nwb(files[:1] * 2, NwbColumns(**names), "error")


def test_nwb_observation_intervals_bound_the_trials(tmp_path, study):
    files = save_nwb(tmp_path, study, observed=[[3.0, 30.0], [30.0, 90.0]])
    trials = read_nwb(files, NwbColumns(**CONTINUOUS), "error").trials
    assert (set(trials.start), set(trials.stop)) == ({3}, {90})
    trials = read_nwb(files, NwbColumns(), "error").trials
    np.testing.assert_allclose(trials.start, trials.cue - 1)
    with pytest.raises(InputError, match=r"trial \d+ \(and \d+ more\): .*'obs_intervals'"):
        read_nwb(save_nwb(tmp_path, study, observed=[[3.0, 30.0]]), NwbColumns(), "error")


@pytest.mark.parametrize("columns", [{}, CONTINUOUS])
def test_nwb_trials_in_invalid_times_are_omitted(tmp_path, study, columns):
    cues = study.trials.query("session == 'S01'").cue.sort_values().to_numpy()
    # The interval begins in trial 5's response window and ends in trial 8's baseline.
    onset = study.trials.query("session == 'S01'").set_index("cue").onset.fillna(cues[5])[cues[5]]
    start, stop = onset + 0.1, cues[8] - 0.9
    observed = [[0.0, start], [stop, 1e4]]
    path = save_nwb(tmp_path, study, observed=observed, invalid_times=[(start, stop)])[0]
    spikes = read_nwb([path], NwbColumns(**columns), "error")
    np.testing.assert_array_equal(spikes.trials.cue, np.delete(cues, range(5, 9)))
    assert f"4 of {len(cues)} trials overlap 'invalid_times'" in spikes.notes[0]
    extent = UnitMethod(baseline=[-0.5, 0]).get_extent()
    trial_count = len(read_nwb([path], NwbColumns(**columns), "error", extent).trials)
    assert trial_count == len(cues) - (3 if columns else 4)


def test_nwb_unobserved_trials_are_omitted_if_allowed(tmp_path, study):
    path = save_nwb(tmp_path, study, observed=[[0.0, 60.0]])[0]
    spikes = read_nwb([path], NwbColumns(), "allow")
    assert set(spikes.trials.cue) == set(study.trials.query("session == 'S01' and cue < 60").cue)
    assert "outside a unit's 'obs_intervals'" in spikes.notes[0]
    with pytest.raises(InputError, match="hold the same spikes"):
        read_nwb([path, shutil.copy(path, tmp_path / "copy.nwb")], NwbColumns(), "allow")


def test_nwb_areas_come_from_electrodes_and_sessions_from_file_names(tmp_path):
    file = NWBFile("test", "id", datetime(2020, 1, 1, tzinfo=UTC))
    group = file.create_electrode_group("shank", "shank", "lobe", file.create_device("probe"))
    for location in "CA1", "CA3", "unknown":
        file.add_electrode(group=group, location=location)
    for electrodes in [1, 0], [0], [2]:
        file.add_unit(spike_times=[1.0], electrodes=electrodes)
    file.add_trial_column("angle", "angle")
    for start, angle in (1.0, 90.0), (3.0, 180.0):
        file.add_trial(start_time=start, stop_time=start + 1, angle=angle)
    with NWBHDF5IO(tmp_path / "day1.nwb", "w") as io:
        io.write(file)
    columns = NwbColumns(condition="angle", cue="start_time", onset="start_time")
    spikes = read_nwb([tmp_path / "day1.nwb"], columns, "error")
    assert spikes.units.agg(" ".join, axis=1).tolist() == ["day1 0 CA3", "day1 1 CA1", "day1 2 "]
    assert spikes.conditions == ["90", "180"]


def test_nwb_without_a_trials_table_is_rejected(data):
    with pytest.raises(InputError, match=r"211122\.nwb: there is no trials table"):
        read_nwb([data / "nwb" / "A8604-211122.nwb"], NwbColumns(), "error")


def test_invalid_nwb_file_is_rejected(tmp_path):
    (tmp_path / "a.nwb").write_text("<html>")
    with pytest.raises(InputError, match=r"a\.nwb: this is not a readable NWB file"):
        read_nwb([tmp_path / "a.nwb"], NwbColumns(), "error")


def test_sheets_as_a_spreadsheet_saves_them(tmp_path, study):
    for name in "spikes", "trials":
        table = getattr(study, name).sample(frac=1, random_state=0).rename(columns=str.title)
        text = table.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
        (tmp_path / f"{name}.csv").write_text(f"My title\r\n\r\n{text}", "utf-8-sig", newline="")
    saved = read_spike_sheets(tmp_path / "spikes.csv", tmp_path / "trials.csv", "error")
    assert_spikes_equal(saved, read_as_sheets(tmp_path, study))


def test_ids_stay_text(tmp_path, study):
    ids = {"S01": "01", "S02": "1", "u1": "NA", "a": "null"}
    spikes = read_as_sheets(tmp_path, type(study)(*(table.replace(ids) for table in study)))
    assert (spikes.units.session + spikes.units.unit).tolist() == ["01NA", "01u2", "1NA", "1u2"]
    assert "null" in spikes.conditions


def test_n_a_is_no_area(tmp_path, study):
    spikes = read_as_sheets(tmp_path, study._replace(spikes=study.spikes.replace("rAC", "n/a")))
    assert set(spikes.units.area) == {"STG", ""}


def test_copied_spikes_are_rejected_and_binned_spikes_are_not(study):
    assert build_spikes_from_columns(study.spikes, study.trials).notes == []
    with pytest.raises(InputError, match="every spike time occurs more than once"):
        build_spikes_from_columns(pd.concat([study.spikes.dropna()] * 2), study.trials)
    [note] = build_spikes_from_columns(study.spikes.round({"time": 0}), study.trials).notes
    assert "at least half of the spike times are repeats" in note


def make_cell_editor(row, column, value):
    def edit_table(table):
        table = table.astype(object)
        table.loc[row, column] = value
        return table

    return edit_table


@pytest.mark.parametrize(
    ("sheet", "change", "message"),
    [
        (
            "spikes",
            make_cell_editor(5, "time", "soon"),
            "row 7, column 'time': 'soon' is not a number",
        ),
        (
            "spikes",
            make_cell_editor(5, "time", ""),
            "unit 'u1' from row 2: a spike time is not a number",
        ),
        ("spikes", make_cell_editor(5, "unit", ""), "row 7: the 'unit' cell is empty"),
        (
            "spikes",
            make_cell_editor(5, "area", "V1"),
            "row 7: an earlier row gives this unit another 'area'",
        ),
        ("spikes", lambda t: t.replace("STG", "all"), "stands for all areas"),
        ("spikes", lambda t: t.replace("S02", "S2"), r"no trials for the session\(s\) 'S2'"),
        ("spikes", lambda t: t.rename(columns={"area": "areas"}), "Did you mean 'area'"),
        ("spikes", lambda t: t.assign(time=t.time * 1000), "in seconds, on the same clock"),
        ("spikes", lambda t: t.assign(time=t.time + 5000), "in seconds, on the same clock"),
        ("spikes", lambda t: t.assign(time=t.time / 1000), "in seconds, on the same clock"),
        ("spikes", lambda t: t[:0], "no rows below the header"),
        ("trials", lambda t: t.assign(cue=t.cue * 1e3, onset=t.onset * 1e3), "not in ms"),
        ("trials", lambda t: t.assign(onset=t.onset - t.cue), "'onset' is before the 'cue'"),
        ("trials", lambda t: pd.concat([t, t[5:6]]), "row 50: an earlier trial .* same 'cue'"),
        (
            "trials",
            make_cell_editor(5, "onset", ""),
            "row 7: the trial lacks its 'condition' or 'onset'",
        ),
        (
            "trials",
            make_cell_editor(5, "control", "maybe"),
            "row 7: 'control' must be true, false or empty",
        ),
        ("trials", lambda t: t[t.control | (t.session == "S01")], r"no trials for .* 'S02'"),
        ("trials", lambda t: t.assign(condition="a"), "takes 2 to 100 conditions"),
        ("trials", lambda t: t.drop(columns="onset"), r"column\(s\) 'onset'"),
        ("trials", lambda t: t.rename(columns={"control": "controls"}), "Did you mean 'control'"),
    ],
)
def test_invalid_sheets_are_rejected(tmp_path, study, sheet, change, message):
    with pytest.raises(InputError, match=message):
        read_as_sheets(tmp_path, study._replace(**{sheet: change(getattr(study, sheet))}))


def test_omitted_and_possibly_unrecorded_trials_are_noted(tmp_path):
    study = simulate_study(AREAS, sessions=2, trials=12)
    spikes = study.spikes.query("session == 'S01' and time < 120")
    changed = study._replace(
        spikes=spikes, trials=make_cell_editor(20, "onset", "n/a")(study.trials)
    )
    notes = " ".join(read_as_sheets(tmp_path, changed, "allow").notes)
    assert "1 trial(s) lack a condition or an onset" in notes
    assert "'S02' have trials but no units" in notes
    assert "may not have been recorded" in notes
