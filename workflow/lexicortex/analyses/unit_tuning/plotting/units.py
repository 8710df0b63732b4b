"""Rasters, histograms and tuning curves of the most clearly tuned units."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from lexicortex.analyses.unit_tuning.spikes.data import Session, Spikes, get_recorded_interval
from lexicortex.plotting.style import COLOURS, FOREGROUND, GREY, PAGE_WIDTH, WARNING_COLOUR
from lexicortex.plotting.writer import FigureWriter

MAX_UNITS, MAX_COLUMNS, MAX_TRIALS = 5, 8, 60
HALF_WINDOW_SECONDS, BIN_SECONDS = 1.0, 0.05
"""Seconds on each side of the onset, and in a bin of the histograms."""
FIGURE_NAMES = {
    "sharp": ("sharp-units", "sharply tuned"),
    "broad": ("broad-units", "broadly tuned"),
    "none": ("other-units", "otherwise tuned"),
}


def add_unit_figures(
    writer: FigureWriter, spikes: Spikes, units: pd.DataFrame, tuning: pd.DataFrame
) -> None:
    """Add rasters and tuning curves of each tuning class to `writer`.

    `units` and `tuning` are the result tables, whose rows follow the order of `spikes.units`.
    """
    conditions = tuning["condition"].unique().tolist()
    pages = np.array_split(conditions, -(-len(conditions) // MAX_COLUMNS))
    sessions = {session.name: session for session in spikes.iter_sessions()}
    tuned_units = units[units["tuned"] == "True"].sort_values("p_tuned", kind="stable")
    for kind, (name, description) in FIGURE_NAMES.items():
        class_units = tuned_units[tuned_units["tuning"] == kind]
        if kind == "broad":
            class_units = class_units.sort_values("responds_to", ascending=False, kind="stable")
        if not (top_units := list(class_units.head(MAX_UNITS).itertuples())):
            continue
        subject = f"the clearest {len(top_units)} of the {len(class_units)} {description} unit(s)"
        writer.add(
            name,
            (plot_rasters(top_units, sessions, page.tolist()) for page in pages),
            f"Spikes around the onset (dashed) for {subject}. Each row of a raster is a trial (up "
            f"to {MAX_TRIALS}); below it is the mean rate in {BIN_SECONDS * 1000:.0f} ms bins.",
        )
        fit_caption = "; lines are the fitted cosines" if class_units["r2"].notna().any() else ""
        writer.add(
            name.replace("units", "curves"),
            [plot_tuning_curves(top_units, tuning, conditions)],
            f"Tuning curves of the units in {name}: the mean rate in the peak window, with its "
            f"standard error{fit_caption}.",
        )


def plot_rasters(units: list[Any], sessions: dict[str, Session], conditions: list[str]) -> Figure:
    """Plot a raster and a histogram for each of `units` (rows) and `conditions` (columns)."""
    width, height = min(PAGE_WIDTH, 1.25 * len(conditions) + 0.6), 1.05 * len(units)
    figure = Figure((width, height))
    column_width, row_height = 1 / len(conditions), 1 / len(units)
    spans = [_get_plot_interval(sessions[unit.session]) for unit in units]
    start, stop = max(start for start, _ in spans), min(stop for _, stop in spans)
    edges = BIN_SECONDS * np.arange(
        np.ceil(start / BIN_SECONDS - 1e-6), np.floor(stop / BIN_SECONDS + 1e-6) + 1
    )
    tick_step = 0.5 if stop - start > 1.5 else 0.3 if stop - start > 0.8 else 0.2
    ticks = [tick for tick in (-tick_step, 0, tick_step) if start <= tick <= stop]
    for row, unit in enumerate(units):
        session = sessions[unit.session]
        times = session.times[session.units.tolist().index(unit.Index)]
        trials = session.trials
        aligned_trains = [
            [
                times[slice(*times.searchsorted([onset + start, onset + stop]))] - onset
                for onset in trials["onset"][trials["condition"] == condition]
            ]
            for condition in conditions
        ]
        rates = [
            np.histogram(np.concatenate([[], *trains]), edges)[0]
            / (BIN_SECONDS * max(len(trains), 1))
            for trains in aligned_trains
        ]
        max_rate = max(np.max(rates), 1)
        for column, (trains, rate) in enumerate(zip(aligned_trains, rates, strict=True)):
            box = (
                column * column_width,
                1 - (row + 0.88) * row_height,
                0.88 * column_width,
                0.86 * row_height,
            )
            axes = figure.add_axes(box, xlim=(start, stop), ylim=(0, 2.2 * max_rate))
            axes.stairs(rate, edges, fill=True, color=COLOURS[0], lw=0)
            _draw_raster(axes, trains[:MAX_TRIALS], 1.1 * max_rate, 2.2 * max_rate)
            axes.axvline(0, color=WARNING_COLOUR, ls="--", lw=0.6)
            rate_tick = float(f"{0.7 * max_rate:.1g}")
            axes.set_yticks([0, rate_tick] if column == 0 else [])
            axes.spines["left"].set(bounds=(0, max_rate), visible=column == 0)
            axes.set_xticks(ticks, [f"{tick:g}".replace("-", "−") for tick in ticks])
            axes.tick_params(labelbottom=row == len(units) - 1)
            if row == 0:
                axes.set_title(conditions[column])
            if column == 0:
                axes.set_ylabel(f"{_format_unit_label(unit)}\nspikes/s")
    figure.align_ylabels()
    figure.text(
        0.5 - 0.06 * column_width, -0.16 / height, "Time from onset (s)", ha="center", va="top"
    )
    return figure


def plot_tuning_curves(units: list[Any], tuning: pd.DataFrame, conditions: list[str]) -> Figure:
    """Plot each of `units` from the table `tuning`, with its fitted cosine if it has one."""
    condition_count = len(conditions)
    has_long_labels = condition_count * max(map(len, conditions)) > 14
    width = max(1.4, 0.13 * condition_count + 0.4)
    column_count = min(len(units), max(1, int(PAGE_WIDTH / width + 1e-6)))
    row_count = -(-len(units) // column_count)
    figure = Figure(
        (width * column_count, (1.5 + 0.3 * has_long_labels) * row_count), layout="constrained"
    )
    panels = [figure.add_subplot(row_count, column_count, index + 1) for index in range(len(units))]
    positions = np.linspace(-0.4, condition_count - 0.6, 200)
    for axes, unit in zip(panels, units, strict=True):
        unit_rows = tuning.iloc[unit.Index * condition_count : (unit.Index + 1) * condition_count]
        title = _format_unit_label(unit)
        if not np.isnan(unit.r2):
            wave = unit.amplitude * np.cos((positions - unit.phase) * 2 * np.pi / condition_count)
            axes.plot(positions, unit_rows["rate"].mean() + wave, color=COLOURS[0])
            title += f"\nR² = {unit.r2:.2f}"
        axes.errorbar(
            range(condition_count),
            unit_rows["rate"],
            unit_rows["sem"],
            fmt="o",
            ms=2.5,
            lw=0.7,
            color=FOREGROUND,
        )
        axes.set_xticks(range(condition_count), conditions, rotation=90 * has_long_labels)
        axes.set(title=title, xlim=(-0.5, condition_count - 0.5), ylim=(0, None))
    for axes in panels[::column_count]:
        axes.set_ylabel("Spikes/s")
    return figure


def _draw_raster(axes: Axes, trials: list[Any], bottom: float, top: float) -> None:
    if not trials:
        axes.text(0.5, 0.7, "no trials", color=GREY, ha="center", transform=axes.transAxes)
        return
    row_height = (top - bottom) / len(trials)
    row_tops = top - row_height * np.repeat(
        np.arange(len(trials)), [len(train) for train in trials]
    )
    # One line with NaN separators renders much faster than a line for each spike.
    y = row_tops[:, None] - row_height * np.array([0.1, 0.9, np.nan])
    axes.plot(np.concatenate(trials).repeat(3), y.ravel(), color=FOREGROUND, lw=0.35, snap=False)


def _get_plot_interval(session: Session) -> tuple[float, float]:
    start, stop = get_recorded_interval(session.trials, session.trials["onset"])
    return max(start, -HALF_WINDOW_SECONDS), min(stop, HALF_WINDOW_SECONDS)


def _format_unit_label(unit: Any) -> str:
    return "\n".join(filter(None, [unit.area[:20], f"{unit.session[-14:]} {unit.unit[-10:]}"]))
