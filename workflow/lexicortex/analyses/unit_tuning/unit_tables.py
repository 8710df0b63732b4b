"""The tables of single units and of their counts by area."""

import numpy as np
import pandas as pd

from lexicortex.analyses.unit_tuning.cycles import MIN_CYCLE_LENGTH
from lexicortex.analyses.unit_tuning.method_checks import (
    find_blocked_sessions,
    resolve_cyclic_order,
)
from lexicortex.analyses.unit_tuning.population import list_regions
from lexicortex.analyses.unit_tuning.responses import Contrast, find_responses
from lexicortex.analyses.unit_tuning.settings import UnitMethod
from lexicortex.analyses.unit_tuning.spikes.data import ALL_UNITS_REGION, Spikes
from lexicortex.analyses.unit_tuning.tuning import classify_units, compute_tuning_curves
from lexicortex.errors import format_list


def build_unit_tables(
    spikes: Spikes, method: UnitMethod
) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """Return the tables `units`, `tuning` and `areas` by name, and notes."""
    order = resolve_cyclic_order(spikes.conditions, method.order)
    display_order = order or spikes.conditions
    column_indices = [spikes.conditions.index(condition) for condition in display_order]
    contrast = Contrast(method.baseline, method.response, method.responsive_test)
    responses = find_responses(spikes, contrast)
    curves = compute_tuning_curves(spikes, method.peak, method.peak_bin)
    units = spikes.units.join(classify_units(responses, curves, column_indices if order else None))

    sem_denominators = np.where(
        curves.trial_counts > 1, curves.trial_counts * (curves.trial_counts - 1), np.nan
    )
    columns = {
        "n": curves.trial_counts,
        "baseline": responses.rates[..., 0],
        "response": responses.rates[..., 1],
        "p": responses.p,
        "q": responses.q,
        "rate": curves.mean,
        "sem": np.sqrt(curves.sum_of_squares / sem_denominators),
    }
    tuning = spikes.units.merge(pd.DataFrame({"condition": display_order}), how="cross")
    tuning = tuning.assign(
        **{name: values[:, column_indices].ravel() for name, values in columns.items()}
    )
    tables = {"units": units, "tuning": tuning, "areas": _summarize_areas(units)}
    return tables, _describe_units(spikes, units, tuning, has_order=order is not None)


def _summarize_areas(units: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for area in list_regions(units["area"]):
        area_units = units if area == ALL_UNITS_REGION else units[units["area"] == area]
        fitted_units = area_units.dropna(subset="r2")
        rows.append(
            {
                "area": area,
                "units": len(area_units),
                **{
                    reason: (area_units["excluded"] == reason).sum()
                    for reason in ("silent", "auditory")
                },
                "analysed": (area_units["excluded"] == "").sum(),
                "responsive": area_units["responsive"].sum(),
                "tuned": area_units["tuned"].sum(),
                **{kind: (area_units["tuning"] == kind).sum() for kind in ("broad", "sharp")},
                "broad_share": (fitted_units["tuning"] == "broad").mean(),
                "broad_share_other_orders": fitted_units["broad_in_other_orders"].mean(),
            }
        )
    return pd.DataFrame(rows)


def _describe_units(
    spikes: Spikes, units: pd.DataFrame, tuning: pd.DataFrame, has_order: bool
) -> list[str]:
    notes = []
    if blocked_sessions := find_blocked_sessions(spikes):
        notes.append(
            f"The session(s) {format_list(blocked_sessions)} have their conditions in blocks "
            "('blocked: allow'), so a slow drift in firing alone may give significant results."
        )
    if len(silent_units := units[units["excluded"] == "silent"]):
        names = format_list(silent_units["session"] + " " + silent_units["unit"], 5)
        notes.append(
            f"{len(silent_units)} silent unit(s) have no spike in any baseline or response window, "
            f"and are not tested: {names}."
        )
    control_sessions = {
        session.name for session in spikes.iter_sessions(control=True) if len(session.trials) > 1
    }
    if not control_sessions:
        notes.append("There are no listening controls, so no unit is left out as auditory.")
    else:
        auditory_count = (units["excluded"] == "auditory").sum()
        notes.append(
            f"{auditory_count} unit(s) respond in the listening controls, and are left out."
        )
        if other_sessions := [
            name for name in units["session"].unique() if name not in control_sessions
        ]:
            notes.append(
                f"The session(s) {format_list(other_sessions)} have fewer than two listening "
                "controls, so none of their units is left out as auditory."
            )
    for session, rows in tuning[tuning["n"] < 2].groupby("session", sort=False):
        notes.append(
            f"Session {session!r} has fewer than two trials of "
            f"{format_list(rows['condition'].unique())}, so responses are tested on its other "
            "conditions alone."
            + (" Its units get no cosine fit." if has_order and not rows["n"].all() else "")
        )
    if len(spikes.conditions) < MIN_CYCLE_LENGTH:
        notes.append(
            f"With fewer than {MIN_CYCLE_LENGTH} conditions, no unit can be broad or sharp."
        )
    elif not has_order:
        notes.append("No 'order' is given, so no cosine is fitted and no unit can be broad.")
    elif units["r2"].notna().any():
        totals = _summarize_areas(units).iloc[0]
        notes.append(
            f"Of the tuned units, {totals['broad_share']:.0%} are broad in the given order. Other "
            f"orders would make {totals['broad_share_other_orders']:.0%} of them broad."
        )
    return notes
