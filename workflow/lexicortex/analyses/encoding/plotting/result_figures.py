"""Write all figures of an encoding analysis, from its result tables."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from lexicortex.analyses.encoding.anatomy import NUMERIC_COLUMNS
from lexicortex.analyses.encoding.plotting.anatomy import ANATOMY_CAPTION, plot_anatomy
from lexicortex.analyses.encoding.plotting.best_layers import describe_best_layers, plot_best_layers
from lexicortex.analyses.encoding.plotting.maps import RegionInsets
from lexicortex.analyses.encoding.plotting.scores import write_score_figures
from lexicortex.analyses.encoding.settings import FigureSettings
from lexicortex.plotting.panels import RegionGrid
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.stamp import format_stamp
from lexicortex.plotting.writer import FigureWriter
from lexicortex.tables import read_table


def write_result_figures(
    output_directory: Path,
    settings: FigureSettings,
    *,
    scores_path: Path,
    tests_path: Path,
    brain_directory: Path,
    layer_table_paths: Mapping[str, Path],
    ceilings_path: Path | None = None,
    anatomy_path: Path | None = None,
) -> None:
    """Draw the standard and named figures, and copy the brain figures beside them.

    Args:
        output_directory: The directory for the figures and their captions.
        settings: The models and named figures to draw.
        scores_path: `scores.tsv`.
        tests_path: `tests.tsv`.
        brain_directory: The figure directory of `write_brain_figures`.
        layer_table_paths: `best-MODEL.tsv`, by model.
        ceilings_path: `ceilings.tsv`, if the analysis has it.
        anatomy_path: `anatomy.tsv`, if the analysis has it.
    """
    labels, named_figures = settings.model_labels, settings.named_figures
    results = ResultTables(
        read_table(scores_path), read_table(tests_path), settings.model_order, labels
    )
    if ceilings_path:
        results = replace(results, ceilings=read_table(ceilings_path))
    insets = RegionInsets.load(brain_directory)
    inset_paths = {region: brain_directory / file for region, file in insets.pictures.items()}
    writer = FigureWriter(output_directory, format_stamp(insets.simulated, labels))
    grid = RegionGrid(list(results.scores.region.unique()), inset_paths)
    references, control_models = settings.references, tuple(settings.control_models)
    write_score_figures(
        writer, results, grid, references, named_figures, insets.caption, control_models
    )
    for model, path in layer_table_paths.items():
        if f"best-{model}" not in named_figures and len(table := read_table(path, ("share",))):
            pages = plot_best_layers(results, model, table, grid)
            writer.add(
                f"best-{model}", pages, f"{describe_best_layers(model)} {insets.caption}".strip()
            )
    if anatomy_path and "anatomy" not in named_figures:
        table = read_table(anatomy_path, NUMERIC_COLUMNS)
        if regions := list(table.region.unique()):
            pages = plot_anatomy(table, RegionGrid(regions, inset_paths))
            writer.add("anatomy", pages, f"{ANATOMY_CAPTION} {insets.caption}".strip())
    writer.copy(brain_directory)
    writer.close()
