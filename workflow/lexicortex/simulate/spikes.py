"""Poisson units with simulated tuning, in sessions of cued speech and listening trials."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lexicortex.arrays import Floats
from lexicortex.sheets.writing import write_sheet
from lexicortex.simulate.sampling import create_rng
from lexicortex.study.simulated_spikes import TRIAL_SECONDS, SimulatedSpikes

RESPONSE_WINDOW = (-0.05, 0.3)
"""The start and end of a response, in seconds from its event."""
MODULATION_DEPTH = 0.35
"""A cosine unit's response is gain × (1 − depth + depth × cosine)."""


class SpikeTables(NamedTuple):
    spikes: pd.DataFrame
    trials: pd.DataFrame
    truth: pd.DataFrame
    """Each unit's `kind`, and its `preferred` zero-based position in the order."""


def simulate_spikes(settings: SimulatedSpikes, seed: int = 0) -> SpikeTables:
    """Return the spikes, the trials and the ground truth that `settings` and `seed` determine."""
    unit_types = [(area, kind) for area, units in settings.areas.items() for kind in units.kinds]
    spikes, trials, truth = [], [], []
    for session_index in range(settings.sessions):
        session, rng = f"S{session_index + 1:02d}", create_rng(seed, "spikes", session_index)
        trials.append(session_trials := _simulate_trials(settings, session, rng))
        labels = pd.Index(settings.conditions).get_indexer(
            session_trials["condition"][~session_trials["control"]]
        )
        for unit_number, (area, kind) in enumerate(
            unit_types[session_index :: settings.sessions], 1
        ):
            curve, preferred = _sample_tuning_curve(kind, len(settings.conditions), rng)
            unit = {"session": session, "unit": f"u{unit_number}", "area": area}
            spikes.append(
                pd.DataFrame(
                    {
                        **unit,
                        "time": _simulate_spike_times(
                            settings, kind, session_trials, curve[labels], rng
                        ),
                    }
                )
            )
            truth.append({**unit, "kind": kind, "preferred": preferred})
    return SpikeTables(
        pd.concat(spikes, ignore_index=True),
        pd.concat(trials, ignore_index=True),
        pd.DataFrame(truth),
    )


def write_simulated_table(path: Path, table: pd.DataFrame) -> None:
    """Write one of the `SpikeTables` as a sheet, with empty cells for NaN."""
    columns = (table[name].to_numpy(object, na_value="") for name in table)
    write_sheet(path, list(table), zip(*columns, strict=True))


def _simulate_trials(
    settings: SimulatedSpikes, session: str, rng: np.random.Generator
) -> pd.DataFrame:
    """Return one session's trials. Controls come first, and their first half has no onset."""
    repeats = rng.integers(min(settings.trials), max(settings.trials), endpoint=True)
    conditions = [""] * settings.controls + rng.permutation(settings.conditions * repeats).tolist()
    indices = np.arange(len(conditions))
    cue = 2 + rng.uniform(TRIAL_SECONDS - 0.3, TRIAL_SECONDS + 0.3, len(indices)).cumsum()
    onset = cue + rng.uniform(0.5, 0.8, len(indices))
    return pd.DataFrame(
        {
            "session": session,
            "condition": conditions,
            "cue": cue.round(4),
            "onset": np.where(indices < settings.controls // 2, np.nan, onset.round(4)),
            "control": indices < settings.controls,
        }
    )


def _sample_tuning_curve(
    kind: str, condition_count: int, rng: np.random.Generator
) -> tuple[Floats, float]:
    """Return each condition's fraction of the gain, and the preferred position in the order."""
    positions = np.arange(condition_count)
    if kind == "cosine":
        preferred = rng.uniform(0, condition_count)
        return 1 - MODULATION_DEPTH + MODULATION_DEPTH * np.cos(
            (positions - preferred) * 2 * np.pi / condition_count
        ), preferred
    if kind == "sharp":
        first, width = (
            rng.integers(condition_count),
            1 + (rng.random() < 0.3 and condition_count > 2),
        )
        return 1.0 * ((positions - first) % condition_count < width), float(first + (width - 1) / 2)
    return np.full(condition_count, float(kind in ("untuned", "auditory"))), np.nan


def _simulate_spike_times(
    settings: SimulatedSpikes,
    kind: str,
    trials: pd.DataFrame,
    gain_fractions: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Return a unit's spike times, or a single NaN if it has none, as in the sheet."""
    if kind == "silent":
        return np.array([np.nan])
    events = trials["onset"][~trials["control"]].to_numpy()
    if kind == "auditory":
        events = np.r_[events, trials["onset"][trials["control"]].dropna(), trials["cue"]]
        gain_fractions = np.ones(len(events))
    end = trials["cue"].max() + TRIAL_SECONDS
    spontaneous = rng.uniform(0, end, rng.poisson(settings.rate * end))
    evoked = np.repeat(
        events, rng.poisson(settings.gain * gain_fractions * np.ptp(RESPONSE_WINDOW))
    )
    times = np.sort(np.r_[spontaneous, evoked + rng.uniform(*RESPONSE_WINDOW, len(evoked))]).round(
        4
    )
    return times if len(times) else np.array([np.nan])
