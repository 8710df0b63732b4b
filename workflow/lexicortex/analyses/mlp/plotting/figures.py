"""Add the figures of an `mlp` analysis, with their captions, to a `FigureWriter`."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from lexicortex.analyses.mlp.images import is_volume, scatter_to_channels
from lexicortex.analyses.mlp.plotting.boxes import draw_box_pages
from lexicortex.analyses.mlp.plotting.neighbours import draw_neighbour_pages
from lexicortex.analyses.mlp.plotting.slices import draw_slice_pages
from lexicortex.analyses.mlp.settings import METRICS, BoxFigure
from lexicortex.analyses.mlp.storage import OBSERVED, load_images
from lexicortex.features.storage import expand_references
from lexicortex.plotting.marks import describe_marks
from lexicortex.plotting.panels import RegionGrid
from lexicortex.plotting.results import ResultTables
from lexicortex.plotting.writer import FigureWriter
from lexicortex.recordings.selection import Selection
from lexicortex.sheets.stimuli import Stimuli

METRIC_LABELS = {"r2": "R² across voxels", "rank": "Rank score"}
MAX_NAME_LENGTH = 99
BOX_CAPTION = (
    "{}, averaged over each participant's held-out stimuli. Boxes show the median and quartiles, "
    "and notches the median's approximate 95% interval; with few participants a notch may extend "
    "beyond its box. The red tick is the median chance level. Chance differs between participants, "
    "so a test of score − chance can be significant where a box covers the tick."
)
SLICE_CAPTION = (
    "The observed image, and each model's held-out prediction, minus the mean training image and "
    "in the recordings' units. The predictions have a separate, common colour scale. Slices count "
    "from 1; {}."
)
NEIGHBOUR_CAPTION = (
    "Each model's nearest neighbours by cosine: in its vocabulary if it has word vectors, and "
    "otherwise among the stimuli. For a table with named features, the largest are shown."
)


def add_box_figures(
    writer: FigureWriter, results: ResultTables, named_figures: Mapping[str, BoxFigure]
) -> None:
    """Add a box plot of all models for each metric, and the `named_figures`."""
    all_models = list(results.scores.model.unique())
    grid = RegionGrid(list(results.scores.region.unique()), {})
    figures = {metric: BoxFigure.model_validate({"metric": metric}) for metric in METRICS}
    for name, figure in {**figures, **named_figures}.items():
        models = expand_references(figure.models or all_models, all_models)
        subset, label = results.select_scores(figure.metric, models), METRIC_LABELS[figure.metric]
        caption = f"{BOX_CAPTION.format(label)} {describe_marks(subset.tests)}"
        writer.add(name, draw_box_pages(subset, models, grid, label), caption)


def add_slice_figures(
    writer: FigureWriter,
    results: ResultTables,
    selection: Selection,
    participant_key: str,
    prediction_paths: Sequence[Path],
    stimulus_texts: Mapping[str, str],
    slice_numbers: Sequence[int] | None,
) -> None:
    """Add a participant's observed and predicted slices, if the channels form a volume.

    Args:
        writer: Receives a figure for each stimulus.
        results: Provides the models' labels.
        selection: The participant's stimuli, regions and geometry.
        participant_key: The participant's id as it appears in file names.
        prediction_paths: The participant's file for each model.
        stimulus_texts: The stimuli to draw, by id. Those that were not presented are skipped.
        slice_numbers: The analysis's `slices` setting.
    """
    geometry = selection.geometry
    if not (is_volume(geometry) and selection.scorable):
        return
    orientation = "the files give no left or right" if geometry.affine is None else "left is left"
    for stimulus_id, text in stimulus_texts.items():
        if stimulus_id not in selection.stimuli:
            continue
        row, images = selection.stimuli.index(stimulus_id), {}
        for layer, image in load_images(prediction_paths, participant_key, row):
            label = "Observed image" if layer == OBSERVED else results.name(layer)
            images[label] = scatter_to_channels(selection, image)
        name = re.sub(r"[^A-Za-z0-9-]", "_", f"slices-{selection.participant}-{stimulus_id}")
        name = name[:MAX_NAME_LENGTH]
        while name.lower() in map(str.lower, writer.captions):
            name += "_"
        title = f"{selection.participant}: {text}"
        pages = draw_slice_pages(geometry, images, slice_numbers, title)
        writer.add(name, pages, SLICE_CAPTION.format(orientation))


def add_neighbour_figure(
    writer: FigureWriter, results: ResultTables, table: pd.DataFrame, stimuli: Stimuli
) -> None:
    """Add the figure `neighbours`, unless `table` is empty or a named figure has that name."""
    if table.empty or "neighbours" in writer.captions:
        return
    table = table.assign(
        word=table.word.replace(dict(zip(stimuli.ids, stimuli.texts, strict=True)))
    )
    table = table.drop_duplicates(["word", "model", "among", "rank"])
    writer.add("neighbours", draw_neighbour_pages(table, results), NEIGHBOUR_CAPTION)
