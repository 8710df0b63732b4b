"""The figures of a word-timing analysis, after Vu et al. (2016)."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from lexicortex.analyses.word_timing.results import MODELS, POOLED, format_subject_label
from lexicortex.analyses.word_timing.storage import SubjectRecord
from lexicortex.analyses.word_timing.tables import (
    BEST_WORD_COUNT,
    iterate_occurrence_series,
    select_best_words,
)
from lexicortex.arrays import Floats
from lexicortex.plotting.brain import PROJECTION_CAPTION, VolumeProjector, plot_views_with_colorbar
from lexicortex.plotting.panels import add_axes_in_inches, compute_offsets, measure_text_width
from lexicortex.plotting.stamp import format_stamp
from lexicortex.plotting.style import COLOURS, FOREGROUND, GREY, LIGHT_GREY, get_model_colour
from lexicortex.plotting.writer import FigureWriter
from lexicortex.tables import DEFAULT_NUMERIC_COLUMNS, read_table

MODEL_COLOURS = {"static": COLOURS[1], "dynamic": COLOURS[0]}
PANEL_WIDTH, PANEL_HEIGHT, LEFT_MARGIN, BOTTOM_MARGIN = 1.65, 1.45, 0.68, 0.68
"""A panel's size and its margins, in inches."""


def _create_panels(panel_count: int, column_count: int = 3) -> tuple[Figure, list[Axes]]:
    row_count = -(-panel_count // column_count)
    figure = Figure(
        (
            min(panel_count, column_count) * (PANEL_WIDTH + LEFT_MARGIN),
            row_count * (PANEL_HEIGHT + BOTTOM_MARGIN),
        )
    )
    all_axes = []
    for index in range(panel_count):
        row, column = divmod(index, column_count)
        x = column * (PANEL_WIDTH + LEFT_MARGIN) + LEFT_MARGIN
        y = (row_count - row - 1) * (PANEL_HEIGHT + BOTTOM_MARGIN) + BOTTOM_MARGIN
        axes = add_axes_in_inches(figure, x, y, PANEL_WIDTH, PANEL_HEIGHT)
        axes.text(
            -0.3, 1.05, ascii_uppercase[index % 26], transform=axes.transAxes, **_LETTER_STYLE
        )
        all_axes.append(axes)
    return figure, all_axes


_LETTER_STYLE: dict[str, Any] = {"size": 9, "weight": "bold"}


def _draw_reference_line(axes: Axes, value: float) -> None:
    """Mark chance, or no difference."""
    axes.axhline(value, color=GREY, lw=0.6, ls=(0, (3, 2)), zorder=0)


def _format_correlation(test: pd.Series[Any], name: str = "r") -> str:
    """Format a correlation's row of `tests.tsv`."""
    if pd.isna(test.effect):
        return f"no {name}"
    text = f"{name} = {test.effect:z.2f}".replace("-", "−")
    if pd.isna(test.q):
        return text
    return f"{text}, " + ("q < 0.001" if test.q < 0.001 else f"q = {test.q:.2g}")


MARKERS = "os^Dv"
MAX_LEGEND_SIZE = 18
LINES_NOTE = (
    "Each coloured line is a participant in one condition, and black is their mean. Error bars "
    "are the SD over the splits of the sessions, which overlap."
)
ACCURACY_CAPTION = (
    "Pairwise word classification: (A) both models at the fastest TR; (B) the dynamic and (C) the "
    f"static model at each TR. The dashed line is chance. {LINES_NOTE}"
)
FIT_CAPTION = (
    "The dynamic model's fit against the static model's. (A) The ratio of their F in the test "
    "sessions, in voxels chosen by their training ratio. Grey bars are the ratio's chance level, "
    f"as F favours the more flexible model. (B, C) Held-out R², which does not. {LINES_NOTE}"
)


def plot_accuracy(scores: pd.DataFrame) -> Figure:
    """Plot the pairwise accuracies of `scores.tsv` by model and TR (the paper's Figure 4)."""
    rows = _select_as_percent(scores, "pairwise")
    figure, axes = _create_panels(3)
    _draw_by_model(axes[0], rows, scores)
    for panel, model in zip(axes[1:], reversed(MODELS), strict=True):
        _draw_by_tr(panel, rows[rows.model == model], scores)
        panel.set_title(model.capitalize())
    for panel in axes:
        _draw_reference_line(panel, 50)
        panel.set_ylabel("Pairwise accuracy (%)")
    limits = [limit for panel in axes for limit in panel.get_ylim()]
    for panel in axes:
        panel.set_ylim(min(*limits, 48), max(limits))
    return _add_legend(figure, axes[0])


def plot_fit(scores: pd.DataFrame) -> Figure:
    """Plot the F ratio and held-out R² of `scores.tsv` (the paper's Figure 3)."""
    figure, (ratio_axes, r2_axes, gain_axes) = _create_panels(3)
    ratios = scores[scores.metric == "f_ratio"]
    _draw_by_tr(ratio_axes, ratios, scores)
    for x, chance in enumerate(ratios.groupby("downsample").chance.mean()):
        ratio_axes.hlines(chance, x - 0.35, x + 0.35, color=GREY, lw=2.5, alpha=0.5, zorder=0)
    if ratios.score.isna().all():
        ratio_axes.set_title("No voxel passed the thresholds")
    rows = _select_as_percent(scores, "r2")
    _draw_by_model(r2_axes, rows, scores)
    dynamic, static = (rows[rows.model == model] for model in reversed(MODELS))
    difference = dynamic.score - static.score.to_numpy()
    _draw_by_tr(gain_axes, dynamic.assign(score=difference, sd=np.nan), scores)
    for axes, reference, label in (
        (ratio_axes, 1, "F, dynamic ÷ static"),
        (r2_axes, 0, "Held-out R² (%)"),
        (gain_axes, 0, "R², dynamic − static (%)"),
    ):
        _draw_reference_line(axes, reference)
        axes.set_ylabel(label)
    return _add_legend(figure, r2_axes)


def _select_as_percent(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    rows = scores[scores.metric == metric]
    return rows.assign(score=100 * rows.score, sd=100 * rows.sd)


def _draw_by_model(axes: Axes, rows: pd.DataFrame, scores: pd.DataFrame) -> None:
    rows = rows[rows.downsample == rows.downsample.min()]
    _draw_subject_lines(axes, rows.assign(x=rows.model.map(MODELS.index)), scores)
    axes.set_xticks(range(len(MODELS)), [model.capitalize() for model in MODELS])
    axes.set_xlim(-0.5, len(MODELS) - 0.5)


def _draw_by_tr(axes: Axes, rows: pd.DataFrame, scores: pd.DataFrame) -> None:
    times = scores.groupby("downsample").tr
    has_common_tr = times.nunique().max() == 1
    factors = list(times.groups)
    _draw_subject_lines(axes, rows.assign(x=rows.downsample.map(factors.index)), scores)
    axes.set_xticks(
        range(len(factors)), [f"{t:g}" for t in (times.min() if has_common_tr else factors)]
    )
    axes.set(
        xlim=(-0.5, len(factors) - 0.5), xlabel="TR (s)" if has_common_tr else "Volumes averaged"
    )


def _draw_subject_lines(axes: Axes, rows: pd.DataFrame, scores: pd.DataFrame) -> None:
    participants, conditions = (
        list(scores[name].unique()) for name in ("participant", "condition")
    )
    subjects = rows.groupby(["participant", "condition"], sort=False)
    for index, (_, subject_rows) in enumerate(subjects):
        participant, condition = subject_rows.participant.iloc[0], subject_rows.condition.iloc[0]
        condition_index = conditions.index(condition)
        x = subject_rows.x + compute_offsets(len(subjects), 0.3)[index]
        colour = get_model_colour(participants.index(participant))
        axes.vlines(
            x,
            subject_rows.score - subject_rows.sd,
            subject_rows.score + subject_rows.sd,
            color=colour,
            lw=0.6,
        )
        style = f"{MARKERS[condition_index % len(MARKERS)]}{'--' if condition_index % 2 else '-'}"
        label = format_subject_label(participant, condition)
        axes.plot(x, subject_rows.score, style, color=colour, lw=0.7, ms=2.8, label=label)
    if len(subjects) > 1:
        mean = rows.groupby("x").score.agg(lambda values: values.mean(skipna=False))
        axes.plot(mean.index, mean, ".-", color=FOREGROUND, lw=1.4, ms=3, label="Mean")


def _add_legend(figure: Figure, axes: Axes) -> Figure:
    handles, labels = axes.get_legend_handles_labels()
    if len(labels) <= MAX_LEGEND_SIZE:
        figure.legend(handles, labels, loc="upper center", bbox_to_anchor=(0.53, 0.13), ncols=6)
    return figure


DIFFERENCE_COLORMAP = ListedColormap(colormaps["autumn"](np.linspace(0, 0.9, 256)))
DIFFERENCE_NOTE = (
    f"{PROJECTION_CAPTION} Colour is the largest difference along each line of sight. Only the "
    "largest 5% of the differences are shown, and none under an eighth of the scale's top. That is "
    "no test."
)
F_CAPTION = (
    "The difference in F between the models, averaged over sessions, at the fastest TR. "
    f"{DIFFERENCE_NOTE}"
)
R2_CAPTION = (
    f"The difference in held-out R² between the models, averaged over splits. {DIFFERENCE_NOTE}"
)


def plot_difference_maps(
    maps: Mapping[str, tuple[VolumeProjector, Floats]], label: str
) -> Iterator[Figure]:
    """Plot each subject's (channel_count,) dynamic minus static values, in both directions."""
    magnitudes = np.abs(
        np.concatenate([values[np.isfinite(values)] for _, values in maps.values()])
    )
    percentile_95, upper_limit = np.quantile(magnitudes, [0.95, 0.999]).tolist()
    threshold = max(percentile_95, upper_limit / 8)  # the paper shows 0.25 to 2
    upper_limit = max(upper_limit, 1.01 * threshold) or 1.0
    views = {}
    for name, (brain, values) in maps.items():
        for sign, direction in (1, "dynamic > static"), (-1, "static > dynamic"):
            fractions = (sign * np.nan_to_num(values) - threshold) / (upper_limit - threshold)
            views[f"{name}: {direction}"] = brain.project_values(fractions.clip(0, 1))
    return plot_views_with_colorbar(
        views, DIFFERENCE_COLORMAP, (threshold, upper_limit), label, "max", paired=True
    )


BIN_COUNT = 10
PREDICTOR_LABELS = {
    "semantics": "Semantic similarity (cosine)",
    "length": "Difference in length (characters)",
}
BEST_WORDS_CAPTION = (
    f"The (up to {BEST_WORD_COUNT}) words that each model classifies best at the fastest TR, "
    "with both models' accuracy, averaged over participants and conditions."
)
OCCURRENCES_CAPTION = (
    "Each word's accuracy at the fastest TR against its occurrences in a session, without the "
    "commonest words. Lines are least-squares fits. Panels of conditions use only the participants "
    "who have both."
)
CONFUSIONS_CAPTION = (
    f"Errors against the words' similarity. Points are the means of up to {BIN_COUNT} bins of "
    "pairs. The partial correlation removes each word's own mean and the sharing of sentences."
)


def plot_best_words(words: pd.DataFrame) -> Figure:
    """Plot the rows of `words.tsv` that each model classifies best (Tables 1 and 2)."""
    tables = {model: select_best_words(words, model) for model in MODELS}
    left = 0.15 + max(measure_text_width(table.word, 5.5) for table in tables.values())
    height = 0.098 * (len(tables["static"]) + 1)
    figure = Figure((2 * (left + 2.5), height + 0.6))
    min_accuracy = 100 * min(table[list(MODELS)].min().min() for table in tables.values())
    for index, (ranking_model, table) in enumerate(tables.items()):
        axes = add_axes_in_inches(figure, left + index * (left + 2.5), 0.6, 2.3, height)
        rows = np.arange(len(table))
        axes.hlines(rows, 100 * table.static, 100 * table.dynamic, color=GREY, lw=0.6)
        for model, marker in zip(MODELS, "so", strict=True):
            colour, label = MODEL_COLOURS[model], model.capitalize()
            axes.plot(100 * table[model], rows, marker, color=colour, ms=3, label=label)
        axes.set_yticks(rows, table.word, size=5.5)
        axes.tick_params(axis="y", length=0)
        axes.grid(axis="y", color=LIGHT_GREY, lw=0.3)
        axes.set(xlim=(min_accuracy - 2, 101), ylim=(len(table), -1), axisbelow=True)
        axes.set(xlabel="Pairwise accuracy (%)", title=f"Best for the {ranking_model} model")
    anchor = 0.5, 0.25 / (height + 0.6)
    legend_entries = axes.get_legend_handles_labels()
    figure.legend(*legend_entries, loc="upper center", bbox_to_anchor=anchor, ncols=2)
    return figure


def plot_occurrences(words: pd.DataFrame, conditions: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Plot accuracy against occurrences, from the tables of these names (the paper's Figure 5)."""
    series = list(iterate_occurrence_series(words, conditions))
    min_accuracy = min(
        words[list(MODELS)].min().min(), *conditions.score, *conditions.versus_score, 1
    )
    figure, axes = _create_panels(len(series))
    test_rows = tests[tests.family == "occurrences"].iterrows()
    for panel, (model, condition, rows), (_, test) in zip(axes, series, test_rows, strict=True):
        is_difference = " − " in model + condition
        colour = GREY if is_difference else MODEL_COLOURS[model]
        panel.scatter(rows.occurrences, 100 * rows.value, 6, colour, alpha=0.6, linewidths=0)
        if pd.notna(test.effect):
            _draw_trend_line(panel, rows.occurrences, 100 * rows.value, FOREGROUND)
        panel.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        _draw_reference_line(panel, 0 if is_difference else 50)
        name = model.capitalize() + ("" if condition == POOLED else f", {condition}")
        label = "Difference in accuracy (%)" if is_difference else "Pairwise accuracy (%)"
        panel.set(
            title=f"{name}\n{_format_correlation(test)}",
            xlabel="Occurrences in a session",
            ylabel=label,
        )
        if not is_difference:
            panel.set_ylim(min(50, 100 * min_accuracy) - 3, 102)
    return figure


def plot_confusions(pairs: pd.DataFrame, tests: pd.DataFrame) -> Figure:
    """Plot the error rates of `pairs`, from `confusions.tsv.gz`, against each predictor."""
    names = [name for name in PREDICTOR_LABELS if name in pairs]
    figure, axes = _create_panels(len(names))
    for panel, name in zip(axes, names, strict=True):
        rows = pairs.dropna(subset=name)
        bins = (rows[name].rank(method="min") - 1) * BIN_COUNT // len(rows)
        means = rows.groupby(bins)[[name, *MODELS]].mean()
        for model, marker in zip(MODELS, "so", strict=True):
            model_tests = tests[(tests.versus == name) & (tests.model == model)].set_index("metric")
            marginal = model_tests.loc["correlation"]
            partial = model_tests.loc["partial-correlation"]
            label = f"{model.capitalize()}: {_format_correlation(marginal)}"
            label += f"\n{_format_correlation(partial, 'partial r')}"
            x, y, colour = means[name], 100 * means[model], MODEL_COLOURS[model]
            panel.plot(x, y, f"{marker}-", color=colour, ms=3, lw=0.7, label=label)
        panel.set(xlabel=PREDICTOR_LABELS[name], ylabel="Errors (%)")
        panel.legend(loc="upper left", bbox_to_anchor=(-0.05, -0.25), fontsize=6)
    return figure


def _draw_trend_line(axes: Axes, x: pd.Series[float], y: pd.Series[float], colour: str) -> None:
    ends = np.array([x.min(), x.max()])
    axes.plot(ends, np.polyval(np.polyfit(x, y, 1), ends), color=colour, lw=0.8)


NUMERIC_COLUMNS = (
    *("tr", "downsample", "occurrences", "difference", "versus_score", "semantics", "length"),
    *MODELS,
)


def read_result_table(path: Path) -> pd.DataFrame:
    """Read one of the analysis's tables, with its numeric and Boolean columns converted."""
    table = read_table(path, (*DEFAULT_NUMERIC_COLUMNS, *NUMERIC_COLUMNS))
    return table.assign(frequent=table.frequent == "True") if "frequent" in table else table


def write_figures(
    directory: Path,
    records: Iterable[SubjectRecord],
    scores: pd.DataFrame,
    tests: pd.DataFrame,
    words: pd.DataFrame,
    conditions: pd.DataFrame,
    confusions: pd.DataFrame,
) -> None:
    """Write all figures with their captions.

    Args:
        directory: The output directory.
        records: The decoded subjects. Those with volumes get maps.
        scores, tests, words, conditions, confusions: The result tables of these names.
    """
    is_simulated, f_maps, r2_maps = False, {}, {}
    for record in records:
        is_simulated |= record.is_simulated
        if record.geometry.affine is not None:
            brain, decoded = VolumeProjector(record.geometry), record.subject.fastest
            f_maps[record.subject.title] = brain, decoded.f_map[1] - decoded.f_map[0]
            r2_maps[record.subject.title] = brain, 100 * (decoded.r2_map[1] - decoded.r2_map[0])
    writer = FigureWriter(directory, format_stamp(is_simulated, {}))
    writer.add("accuracy", [plot_accuracy(scores)], ACCURACY_CAPTION)
    writer.add("fit", [plot_fit(scores)], FIT_CAPTION)
    if f_maps:
        writer.add("f-difference", plot_difference_maps(f_maps, "Difference in F"), F_CAPTION)
        pages = plot_difference_maps(r2_maps, "Difference in held-out R² (%)")
        writer.add("r2-difference", pages, R2_CAPTION)
    writer.add("words", [plot_best_words(words)], BEST_WORDS_CAPTION)
    writer.add("occurrences", [plot_occurrences(words, conditions, tests)], OCCURRENCES_CAPTION)
    writer.add("confusions", [plot_confusions(confusions, tests)], CONFUSIONS_CAPTION)
    writer.close()
