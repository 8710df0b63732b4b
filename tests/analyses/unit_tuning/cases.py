"""Simulated studies, and their files."""

from datetime import UTC, datetime

from lexicortex.simulate.spikes import simulate_spikes
from lexicortex.study.simulated_spikes import SimulatedSpikes

SMALL_AREAS = {
    "STG": {"cosine": 8, "auditory": 2},
    "rAC": {"sharp": 5, "untuned": 2, "unresponsive": 3, "silent": 1},
}
# The paper's areas, with its numbers of auditory units, and more tuned ones than it found.
PAPER_AREAS = {
    "STG": {"cosine": 60, "auditory": 32},
    "rAC-MOF": {"sharp": 40, "untuned": 20, "auditory": 33, "unresponsive": 63},
    "dsACC": {"auditory": 4, "unresponsive": 66, "silent": 2},
    "entorhinal": {"auditory": 14, "unresponsive": 114, "silent": 2},
    "hippocampus": {"auditory": 11, "unresponsive": 91, "silent": 2},
    "amygdala": {"auditory": 14, "unresponsive": 80, "silent": 2},
    "parahippocampal": {"auditory": 2, "unresponsive": 62, "silent": 2},
}
QUICK_SETTINGS = {"permutations": 0, "drops": 1}


def simulate_study(areas=SMALL_AREAS, seed=0, **settings):
    return simulate_spikes(SimulatedSpikes(areas=areas, **{"sessions": 3, **settings}), seed)


def save_sheets(directory, study):
    paths = {"spikes": directory / "spikes.tsv", "trials": directory / "trials.tsv"}
    for name, path in paths.items():
        getattr(study, name).to_csv(path, sep="\t", index=False)
    return paths


def save_nwb(directory, study, names=None, observed=None, invalid_times=()):
    """A file for each session. `names` renames the trials' columns; areas are electrode groups."""
    from pynwb import NWBHDF5IO, NWBFile

    paths = []
    for session, trials in study.trials.groupby("session"):
        file = NWBFile("test", session, datetime(2020, 1, 1, tzinfo=UTC), session_id=session)
        trial_columns = trials[["condition", "cue", "onset", "control"]].rename(columns=names or {})
        for column in trial_columns:
            file.add_trial_column(column, column)
        for cue, row in zip(trials.cue, trial_columns.to_dict("records"), strict=True):
            file.add_trial(start_time=cue - 1, stop_time=cue + 1.2, **row)
        for start, stop in invalid_times:
            file.add_invalid_time_interval(start_time=start, stop_time=stop)
        device = file.create_device("probe")
        groups = {
            area: file.create_electrode_group(area, area, area, device)
            for area in study.spikes.area.unique()
        }
        file.add_unit_column("unit_name", "name")
        interval_arguments = {"obs_intervals": observed} if observed else {}
        spikes = study.spikes[study.spikes.session == session]
        for (unit, area), rows in spikes.groupby(["unit", "area"]):
            times = rows.time.dropna().to_numpy()
            file.add_unit(
                spike_times=times,
                unit_name=unit,
                electrode_group=groups[area],
                **interval_arguments,
            )
        paths.append(directory / f"file-{session}.nwb")
        with NWBHDF5IO(paths[-1], "w") as io:
            io.write(file)
    return paths
