"""Select and write the figures of an encoding analysis's scores."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from lexicortex.analyses.encoding import settings
from lexicortex.analyses.encoding.plotting.captions import (
    describe_bars,
    describe_layer_curves,
    get_axis_label,
)
from lexicortex.constants import (
    METRICS,
    MIN_POPULATION_SAMPLE,
    POPULATION_SCOPE,
    RANK,
    SIGNIFICANCE_LEVEL,
    STIMULUS_SCOPE,
)
from lexicortex.features.storage import expand_references
from lexicortex.plotting.bars import plot_bars
from lexicortex.plotting.layers import plot_layer_curves
from lexicortex.plotting.panels import (
    LINE_HEIGHT,
    RegionGrid,
    label_empty_axes,
    label_rows,
    measure_text_width,
    wrap_label,
)
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.style import FOREGROUND, GREY, blend_with_white
from lexicortex.plotting.writer import FigureWriter

MAX_PAIR_COUNT = 45
DIFFERENCES_CAPTION = (
    f"Each difference in score − chance, with its {1 - SIGNIFICANCE_LEVEL:.0%} confidence interval "
    "over {scope}. Intervals are not corrected for their number. A point has the colour of the "
    "model that is ahead, and is filled if it is significant after FDR correction "
    f"(q ≤ {SIGNIFICANCE_LEVEL})."
)


def select_comparisons(results: ResultTables, metric: str) -> pd.DataFrame:
    """Return the distinct comparisons in `metric` that have a confidence interval."""
    tests = results.tests.dropna(subset="ci_low")
    tests = tests[(tests.metric == metric) & (tests.versus != "chance")]
    return tests.drop_duplicates(["model", "versus", "region"])


def plot_differences(
    results: ResultTables, tests: pd.DataFrame, grid: RegionGrid, axis_label: str
) -> tuple[Iterator[Figure], str]:
    """Return pages with a row per pair in `tests`, from `select_comparisons`, and their caption."""
    pairs = list(dict.fromkeys(zip(tests.model, tests.versus, strict=True)))
    caption = DIFFERENCES_CAPTION.format(scope=_get_scope(tests))
    if len(pairs) > MAX_PAIR_COUNT:
        caption += f" The first {MAX_PAIR_COUNT} of {len(pairs)} pairs are drawn;"
        caption += " tests.tsv has them all."
    return _plot_difference_pages(results, tests, pairs[:MAX_PAIR_COUNT], grid, axis_label), caption


def _get_scope(tests: pd.DataFrame) -> str:
    """Return what the intervals treat as a random sample."""
    scopes = np.where(tests.n < MIN_POPULATION_SAMPLE, STIMULUS_SCOPE, POPULATION_SCOPE)
    return " or, in some regions, ".join(np.unique(scopes))


def _plot_difference_pages(
    results: ResultTables,
    tests: pd.DataFrame,
    pairs: list[tuple[str, str]],
    grid: RegionGrid,
    axis_label: str,
) -> Iterator[Figure]:
    names = [
        wrap_label(f"{results.name(model)} − {results.name(versus)}", 2.4)
        for model, versus in pairs
    ]
    row_height = (max(name.count("\n") for name in names) + 1) * LINE_HEIGHT + 0.03
    tests = tests[pd.MultiIndex.from_frame(tests[["model", "versus"]]).isin(pairs)]
    low, high = min(tests.ci_low.min(), -0.005), max(tests.ci_high.max(), 0.005)
    legend_handles = [
        Line2D(
            [],
            [],
            color=FOREGROUND,
            lw=0.9,
            label=f"{1 - SIGNIFICANCE_LEVEL:.0%} CI, {_get_scope(tests)}",
        )
    ]
    for figure, panels in grid.create_pages(
        row_height * (len(pairs) + 0.4), measure_text_width(names) + 0.08, key=legend_handles
    ):
        for panel in panels:
            axes, margin = panel.axes, 0.05 * (high - low)
            axes.set_xlim(low - margin, high + margin)
            label_rows(panel, names, axis_label, margin=0.7)
            region_tests = tests[tests.region == panel.region]
            if region_tests.empty:
                label_empty_axes(axes, "no interval")
                continue
            rows = [
                pairs.index(pair)
                for pair in zip(region_tests.model, region_tests.versus, strict=True)
            ]
            colours = [
                results.get_colour(m)
                for m in np.where(region_tests.effect > 0, region_tests.model, region_tests.versus)
            ]
            fill = np.where(region_tests.q <= SIGNIFICANCE_LEVEL, colours, "white").tolist()
            axes.axvline(0, color=GREY, lw=0.4, ls=(0, (2, 2)), zorder=0)
            axes.hlines(rows, region_tests.ci_low, region_tests.ci_high, FOREGROUND, lw=0.9)
            axes.scatter(
                region_tests.effect, rows, 14, fill, edgecolors=colours, linewidths=0.8, zorder=3
            )
        yield figure


class _PairedMetricTables(ResultTables):
    """Tables whose models are named `MODEL METRIC`."""

    def name(self, model: str) -> str:
        model_name, kind = model.split()
        return f"{super().name(model_name)}: {kind}"

    def get_colour(self, model: str) -> str:
        model_name, kind = model.split()
        return blend_with_white(super().get_colour(model_name), 1 if kind == "gain" else 0.45)


def combine_gains_and_semipartials(
    results: ResultTables, gain: str, semipartial: str, models: Sequence[str]
) -> tuple[ResultTables, list[str]]:
    """Return the metrics `gain` and `semipartial` as score − chance, and their rows in order."""

    def rename_models(table: pd.DataFrame) -> pd.DataFrame:
        rows = table[table.metric.isin([gain, semipartial])]
        return rows.assign(model=rows.model + " " + rows.metric.str.partition(":")[0], metric=gain)

    scores = rename_models(results.scores)
    scores = scores.assign(score=scores.score - scores.chance, chance=0.0)
    rows = [f"{model} {kind}" for model in models for kind in ("gain", "semipartial")]
    return _PairedMetricTables(
        scores, rename_models(results.tests), results.order, results.labels
    ), rows


CaptionedPages = tuple[Iterator[Figure], str]
"""Lazily generated pages, and their caption."""


def write_score_figures(
    writer: FigureWriter,
    results: ResultTables,
    grid: RegionGrid,
    references: Sequence[str],
    custom_figures: Mapping[str, settings.Figure],
    inset_caption: str = "",
    controls: Sequence[str] = (),
) -> None:
    """Write the standard figures of each metric, and the user's own.

    Args:
        writer: The destination.
        results: The analysis's tables.
        grid: The regions.
        references: The models and layers that the analysis names.
        custom_figures: The user's figures, which replace standard ones of the same name.
        inset_caption: Text to append to every caption.
        controls: Models to draw as horizontal lines beside layer curves.
    """
    groups = results.scores.groupby("metric", sort=False)
    models = {metric: list(rows.model.unique()) for metric, rows in groups}
    figures: dict[str, CaptionedPages] = {}
    for metric, scored_models in models.items():
        if metric in METRICS:
            figures |= _plot_model_metric(
                results, grid, metric, scored_models, references, controls
            )
        else:
            figures[metric.replace(":", "-")] = _plot_set_metric(results, grid, metric, models)
    for name, figure in custom_figures.items():
        scored_models = models[figure.metric]
        plotted_models = (
            expand_references(figure.models, scored_models) if figure.models else scored_models
        )
        figures[name] = _plot_captioned_bars(
            results.filter_comparisons(figure.compare),
            grid,
            figure.metric,
            plotted_models,
            scored_models,
        )
    for name, (pages, caption) in figures.items():
        writer.add(name, pages, f"{caption} {inset_caption}".strip())


def _plot_model_metric(
    results: ResultTables,
    grid: RegionGrid,
    metric: str,
    scored_models: list[str],
    references: Sequence[str],
    controls: Sequence[str],
) -> dict[str, CaptionedPages]:
    layers_by_model = {
        name: [m for m in scored_models if m.startswith(f"{name}.L")] for name in references
    }
    curves = {name: layers for name, layers in layers_by_model.items() if len(layers) > 1}
    expanded = (
        layers_by_model[name] if len(layers_by_model[name]) == 1 else [name] for name in references
    )
    bar_models = list(
        dict.fromkeys(model for names in expanded for model in names if model in scored_models)
    )
    figures = {}
    if bar_models:
        figures["models" if metric == RANK else metric] = _plot_captioned_bars(
            results, grid, metric, bar_models, scored_models
        )
    prefix = "" if metric == RANK else f"{metric}-"
    for model, layers in curves.items():
        caption = describe_layer_curves(
            results.select_scores(metric, layers), metric, results.name(model)
        )
        pages = plot_layer_curves(results, layers, grid, metric, get_axis_label(metric), controls)
        figures[f"{prefix}layers-{model}"] = pages, caption
    if "ci_low" in results.tests and len(tests := select_comparisons(results, metric)):
        figures[f"{prefix}differences"] = plot_differences(
            results, tests, grid, f"Δ {get_axis_label(metric)}"
        )
    return figures


def _plot_set_metric(
    results: ResultTables, grid: RegionGrid, metric: str, models: Mapping[str, list[str]]
) -> CaptionedPages:
    """Plot gains beside the semipartial scores of the same models, if there are any."""
    members = models[metric]
    semipartial_metrics = [
        m for m in models if m.startswith("semipartial:") and {*models[m]} == {*members}
    ]
    if not (metric.startswith("gain:") and semipartial_metrics):
        return _plot_captioned_bars(results, grid, metric, members, members)
    paired_results, rows = combine_gains_and_semipartials(
        results, metric, semipartial_metrics[0], members
    )
    caption = describe_bars(paired_results.select_scores(metric, rows), metric, members)
    caption += (
        " Pale bars are the semipartial scores, less their chance. They can credit a mere copy of "
        "another model."
    )
    return plot_bars(paired_results, metric, rows, grid, "Score − chance"), caption


def _plot_captioned_bars(
    results: ResultTables,
    grid: RegionGrid,
    metric: str,
    plotted_models: Sequence[str],
    members: Sequence[str],
) -> CaptionedPages:
    caption = describe_bars(results.select_scores(metric, plotted_models), metric, members)
    return plot_bars(results, metric, plotted_models, grid, get_axis_label(metric)), caption
