"""Read spikes from the user's files, and store them in a form that loads quickly."""

from pathlib import Path

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.settings import NwbColumns, SpikeSource
from lexicortex.analyses.unit_tuning.spikes.data import Spikes
from lexicortex.analyses.unit_tuning.spikes.tabular import read_spike_sheets
from lexicortex.io.hdf5 import create_file, load_json, open_file, store_json


def read_spikes(source: SpikeSource) -> Spikes:
    """Read and validate the sheets or NWB files of `source`."""
    if source.spikes and source.trials:
        return read_spike_sheets(source.spikes, source.trials, source.missing)
    from lexicortex.analyses.unit_tuning.spikes.nwb import read_nwb  # pynwb is slow to import

    return read_nwb(source.nwb, source.columns or NwbColumns(), source.missing, source.extent)


def save_spikes(path: Path, spikes: Spikes) -> None:
    """Save `spikes` to the HDF5 file `path`."""
    with create_file(path) as file:
        tables = [spikes.units.to_dict("list"), spikes.trials.to_dict("list")]
        store_json(file, "about", [*tables, spikes.conditions, spikes.notes])
        file["times"] = np.concatenate(spikes.times)
        file["ends"] = np.cumsum([len(times) for times in spikes.times])


def load_spikes(path: Path) -> Spikes:
    """Load the file that `save_spikes` wrote."""
    with open_file(path) as file:
        units, trials, conditions, notes = load_json(file, "about")
        times = np.split(file["times"][()], file["ends"][:-1])
    return Spikes(pd.DataFrame(units), times, pd.DataFrame(trials), conditions, notes)
