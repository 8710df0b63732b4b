"""The figures of a voxelwise analysis: region scores and brain maps."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from lexicortex.analyses.voxelwise.maps import iterate_maps
from lexicortex.analyses.voxelwise.settings import VoxelwiseFigure
from lexicortex.analyses.voxelwise.storage import Participant, load_results
from lexicortex.arrays import Bools
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.features.storage import expand_references
from lexicortex.plotting.bars import plot_bars
from lexicortex.plotting.brain import (
    MAXIMUM_PROJECTION_CAPTION,
    View,
    VolumeProjector,
    plot_positive_views,
)
from lexicortex.plotting.layers import plot_layer_curves
from lexicortex.plotting.marks import describe_marks
from lexicortex.plotting.panels import RegionGrid
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.writer import FigureWriter
from lexicortex.recordings.geometry import Geometry

MAX_REGION_COUNT = 24
QUANTITIES = {"r": "Held-out r", "r2": "Held-out R²", "gain": "Gain in R²"}
MAP_CAPTIONS = {
    "r": "Each voxel's held-out r, where it is {}.",
    "gain": "The held-out R² that the set loses without each model, where the set's r is {}.",
}


def group_layers_by_model(references: Sequence[str], scores: pd.DataFrame) -> dict[str, list[str]]:
    """Return the layers of each model that `references` names whole, if it has several."""
    models = list(scores.model.unique())
    layers_by_model = {
        name: expand_references([name], models) for name in references if "." not in name
    }
    return {name: layers for name, layers in layers_by_model.items() if len(layers) > 1}


def select_main_models(references: Sequence[str], scores: pd.DataFrame) -> list[str]:
    """Return the models to compare in figures. Of a model's layers: those named, or the best."""
    means = scores[scores.metric == "r"].groupby("model", sort=False).score.mean().fillna(-1)
    excluded = set()
    for layers in group_layers_by_model(references, scores).values():
        selected = set(layers).intersection(references) or {means[layers].idxmax()}
        excluded |= set(layers) - selected
    return [model for model in means.index if model not in excluded]


def draw_scores(
    writer: FigureWriter,
    results: ResultTables,
    references: Sequence[str],
    named_figures: Mapping[str, VoxelwiseFigure],
) -> None:
    """Draw the standard figures, and `named_figures`, which replace those of the same name."""
    scores = results.scores
    results = replace(results, scores=scores.assign(chance=scores.chance.fillna(0)))
    means = scores[scores.metric == "r"].groupby("region", sort=False).score.mean()
    top_regions = means.sort_values(ascending=False, kind="stable").index[:MAX_REGION_COUNT]
    grid = RegionGrid([region for region in means.index if region in top_regions], {})
    region_note = (
        f" These are the {len(top_regions)} of {len(means)} regions with the highest mean r."
    )
    region_note *= len(top_regions) < len(means)
    models = {metric: list(rows.model.unique()) for metric, rows in scores.groupby("metric")}
    main_models, layers_by_model = (
        select_main_models(references, scores),
        group_layers_by_model(references, scores),
    )
    figures = {"models": ("r", main_models)}
    figures |= {
        metric.replace(":", "-"): (metric, members)
        for metric, members in models.items()
        if metric.startswith("gain:")
    }
    for name, figure in named_figures.items():
        figure_models = (
            expand_references(figure.models, models["r"])
            if figure.models
            else models[figure.metric]
        )
        figures[name] = figure.metric, figure_models
    for name, (metric, figure_models) in figures.items():
        caption = (
            _build_bar_caption(results.select_scores(metric, figure_models), metric) + region_note
        )
        if (
            name not in named_figures
            and metric == "r"
            and set(figure_models) - {*references}
            and layers_by_model
        ):
            caption += " A model with layers is shown by its highest, which is biased up."
        pages = plot_bars(
            results, metric, figure_models, grid, QUANTITIES[metric.partition(":")[0]]
        )
        writer.add(name, pages, caption)
    for model, layers in layers_by_model.items():
        if (name := f"layers-{model}") not in figures:
            caption = (
                f"How well each layer of {results.name(model)} predicts held-out responses: r, "
                "averaged over each region's voxels. The curve is the participants' mean (band: "
                "± SEM), and the dashed line is chance. Filled points have "
                f"q ≤ {SIGNIFICANCE_LEVEL}.{region_note}"
            )
            writer.add(
                name, plot_layer_curves(results, layers, grid, "r", QUANTITIES["r"]), caption
            )


def _build_bar_caption(results: ResultTables, metric: str) -> str:
    kind, _, joint = metric.partition(":")
    subject = f"{QUANTITIES[kind]} of each model"
    if joint:
        subject = f"The held-out R² that the set {joint!r} loses without each model"
    tests = results.tests
    text = (
        f"{subject}, averaged over each region's voxels. Each bar runs from chance (black tick) to "
        "the mean over participants (line: ± SEM)."
    )
    text += f" {describe_marks(tests)}"
    if test_names := " or ".join(tests.test[tests.versus != "chance"].unique()):
        text += (
            " At the right, a line runs from a model's dot to a tick at any model that it beats "
            f"({test_names} test of score − chance, q ≤ {SIGNIFICANCE_LEVEL})."
        )
    return text


def draw_maps(
    writer: FigureWriter,
    results: ResultTables,
    references: Sequence[str],
    participants: Sequence[Participant],
    fit_paths: Sequence[Path],
) -> None:
    """Draw the maps of r and of each set's gains, for the participants with volumetric data."""
    geometries = {p.name: p.geometry for p in participants if p.geometry.affine is not None}
    if not geometries:
        return
    main_models = select_main_models(references, results.scores)
    criterion = f"above chance (q ≤ {SIGNIFICANCE_LEVEL}, FDR over the voxels)"
    if results.scores.p.isna().all():
        criterion = "positive (no test was run)"
    for (name, kind), views in _render_views(results, geometries, fit_paths, main_models).items():
        caption = MAP_CAPTIONS[kind].format(criterion)
        caption += f" A group's map is the participants' mean. {MAXIMUM_PROJECTION_CAPTION}"
        if name not in writer.captions:
            writer.add(name, plot_positive_views(views, QUANTITIES[kind]), caption)


def _render_views(
    results: ResultTables,
    geometries: Mapping[str, Geometry],
    fit_paths: Sequence[Path],
    main_models: Sequence[str],
) -> dict[tuple[str, str], dict[str, list[View]]]:
    """Return the views of each map, by (figure name, quantity) and then by title."""
    renderers: dict[str | None, VolumeProjector] = {}
    voxel_masks: dict[tuple[str, str | None], Bools] = {}
    figures: defaultdict[tuple[str, str], dict[str, list[View]]] = defaultdict(dict)
    for model, fit_results in load_results(fit_paths):
        metric = next(iter(fit_results[next(iter(geometries))].maps))
        kind, _, joint = metric.partition(":")
        if not (kind == "gain" or (kind == "r" and model in main_models)):
            continue
        for maps in iterate_maps(geometries, fit_results):
            participant, values = maps.participant, maps.values[metric]
            if not joint:
                voxel_masks[model, participant] = (
                    maps.values["q"] <= SIGNIFICANCE_LEVEL if "q" in maps.values else values > 0
                )
            if participant not in renderers:
                renderers[participant] = VolumeProjector(maps.geometry)
            name = f"map-{model.replace('.', '-')}-participants" if participant else "map-group"
            subject = f"participant {participant}" if participant else "group"
            masked_values = np.maximum(values, 0) * voxel_masks[joint or model, participant]
            views = renderers[participant].project_values(masked_values)
            title = f"{results.name(model)}, {subject}"
            figures[f"map-gain-{joint}" if joint else name, kind][title] = views
            if joint and not participant:  # gains are drawn only for the group, if there is one
                break
    return figures
