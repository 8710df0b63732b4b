"""Reject a presentation order through which noise would leak from training to test stimuli."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lexicortex.cross_validation.design import read_group_labels
from lexicortex.design.order import Runs, has_fixed_neighbors, has_fixed_runs
from lexicortex.errors import InputError
from lexicortex.recordings.metadata import RecordingMetadata
from lexicortex.recordings.schedule import (
    Schedule,
    extract_schedule,
    extract_stimuli_schedule,
    normalize_rows,
    read_file_trials,
)
from lexicortex.sheets.sheet import read_sheet
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.split import Split
from lexicortex.validation.validator import InputValidator


def check_sheet_order(
    validator: InputValidator, recording_metadata: Mapping[str, RecordingMetadata]
) -> None:
    """Check the runs and the order that the sheets of ready-made betas state."""
    context, stimuli = validator.context, validator.stimuli
    path = context.study.recordings_sheet
    if (
        not (path and stimuli)
        or context.study.has_random_order
        or len(recording_metadata) < len(context.recordings)
    ):
        return
    columns = read_sheet(path, ["participant", "file"]).columns
    sheet_rows: dict[str, list[dict[str, str]]] = {}
    for participant, row in zip(columns["participant"], normalize_rows(columns), strict=True):
        sheet_rows.setdefault(participant, []).append(row)
    schedules = []
    for participant, metadata in recording_metadata.items():
        file_cells = dict(
            zip(context.recordings[participant], sheet_rows[participant], strict=True)
        )
        trials = [
            trial
            for recording, stimulus_ids in metadata.files
            for trial in read_file_trials(recording, stimulus_ids, file_cells[recording])
        ]
        schedules.append(extract_schedule(trials, stimuli))
    sources = {
        f"the files and trials sheets of {path}": schedules,
        f"the columns of {stimuli.path}": [extract_stimuli_schedule(stimuli)],
    }
    check_order(validator, sources, "write 'recordings: {file: SHEET, random_order: true}'")


def check_order(
    validator: InputValidator, sources: Mapping[str, Sequence[Schedule]], override: str
) -> None:
    """Record a problem for each cross-validated analysis whose groups do not prevent the leak.

    Args:
        validator: Holds the study, and receives the problems.
        sources: Each participant's schedule, by a description of the files that state it.
        override: How to state in the study file that the order was random.
    """
    stimuli = validator.stimuli
    for name, analysis in validator.context.study.analyses.items():
        if not (stimuli and (grouping := analysis.get_grouping()) and analysis.needs_recordings):
            continue
        with validator.collect_errors(f"analyses.{name}"):
            for source, schedules in sources.items():
                if is_order_fixed(schedules, stimuli, grouping.group):
                    raise InputError(
                        "the stimuli keep the same neighbours, or the same runs, in many or all of "
                        f"their presentations, according to {source}. Neighbours' betas "
                        "share noise, so a model that finds them alike would beat chance on noise "
                        "alone. Hold them out together: name each stimulus's passage or, if the "
                        "passages' order is fixed too, its run in the "
                        f"{grouping.group or 'group'!r} column of {stimuli.path}. If the order "
                        f"was drawn at random, whatever the stimuli's content, {override}."
                    )


def is_order_fixed(schedules: Sequence[Schedule], stimuli: Stimuli, group: str | None) -> bool:
    """Return whether neighbors, runs or blocks recur across the groups of the column `group`."""
    indices = {stimulus_id: index for index, stimulus_id in enumerate(stimuli.ids)}
    group_labels = read_group_labels(stimuli, Split(group=group))

    def convert_ids(participants: Iterable[list[list[str]]]) -> Runs:
        return [
            [np.array([indices[name] for name in run if name in indices], int) for run in runs]
            for runs in participants
        ]

    return (
        has_fixed_runs(convert_ids(schedule.runs for schedule in schedules), group_labels)
        or has_fixed_runs(convert_ids(schedule.blocks for schedule in schedules), group_labels)
        or has_fixed_neighbors(convert_ids(schedule.orders for schedule in schedules), group_labels)
    )
