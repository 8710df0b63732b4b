"""Turn the stored fits of a voxelwise analysis into its map files, tables and notes."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from lexicortex.analyses.voxelwise.maps import iterate_maps
from lexicortex.analyses.voxelwise.storage import Participant, load_results
from lexicortex.analyses.voxelwise.tables import Summary
from lexicortex.arrays import Floats
from lexicortex.constants import SIGNIFICANCE_LEVEL
from lexicortex.execution.layout import encode_file_key
from lexicortex.execution.progress import logger
from lexicortex.io.files import read_json
from lexicortex.plotting.map_files import write_maps
from lexicortex.recordings.group import describe_missing_group_map, merge_participant_notes
from lexicortex.stats.table import (
    describe_scope,
    describe_underpowered_families,
    summarize_test_notes,
)

VOXEL_COLUMNS = ("map", "model", "voxels", "significant", "highest_r")


def export_fits(
    fit_paths: Sequence[Path],
    participants: Sequence[Participant],
    map_templates: Mapping[str, Path],
    map_directory: Path,
) -> tuple[Summary, pd.DataFrame]:
    """Write every model's maps, and return the region summary and the table `voxels.tsv`.

    Args:
        fit_paths: The outputs of `voxelwise_fit`.
        participants: In the order of the tables.
        map_templates: By participant, a recording whose file format the maps take.
        map_directory: Receives a subdirectory for each participant, and one for the group.
    """
    summary = Summary({participant.name: participant.row_count for participant in participants})
    geometries = {participant.name: participant.geometry for participant in participants}
    rows = []
    for model, results in load_results(fit_paths):
        for participant in participants:
            regions = list(participant.regions)
            summary.add_result(model, participant.name, regions, results[participant.name])
        for maps in iterate_maps(geometries, results):
            template = map_templates[maps.participant or participants[0].name]
            map_name = f"sub-{encode_file_key(maps.participant)}" if maps.participant else "group"
            values = {name.replace(":", "-"): array for name, array in maps.values.items()}
            write_maps(map_directory / map_name / model, maps.geometry, values, template)
            if "r" in values:
                rows.append((map_name, model, *_summarize_map(values)))
    return summary, pd.DataFrame(rows, columns=VOXEL_COLUMNS).astype({"significant": "Int64"})


def collect_notes(
    participants: Sequence[Participant],
    fit_note_paths: Sequence[Path],
    word_metadata_paths: Sequence[Path],
    tests: pd.DataFrame,
) -> list[str]:
    """Log and return the distinct notes on the responses, fits, word features and tests."""
    all_notes = [
        *merge_participant_notes(
            {participant.name: participant.notes for participant in participants}
        ),
        *chain.from_iterable(map(read_json, fit_note_paths)),
        *chain.from_iterable(map(_read_word_notes, word_metadata_paths)),
        *describe_missing_group_map([participant.geometry for participant in participants]),
        *describe_scope(tests),
        *summarize_test_notes(tests),
        *describe_underpowered_families(tests),
    ]
    notes = list(dict.fromkeys(all_notes))
    for note in notes:
        logger.info(note)
    return notes


def _summarize_map(values: Mapping[str, Floats]) -> tuple[int, float, float]:
    significant_count = int((values["q"] <= SIGNIFICANCE_LEVEL).sum()) if "q" in values else np.nan
    return len(values["r"]), significant_count, float(values["r"].max())


def _read_word_notes(path: Path) -> Iterator[str]:
    """Yield the notes in a model's metadata file, which is named after the model."""
    metadata = read_json(path)
    yield from (f"{path.stem}: {note}" for note in metadata["notes"])
    if revision := metadata["facts"].get("revision"):
        yield f"{path.stem}: The revision read was {revision}."
