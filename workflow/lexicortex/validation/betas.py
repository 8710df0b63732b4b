"""Validates the runs from which betas will be fitted."""

from lexicortex.design.betas import trial_model
from lexicortex.recordings.metadata import RecordingMetadata
from lexicortex.recordings.presentations import count_repeats, find_presentations
from lexicortex.recordings.schedule import Schedule
from lexicortex.sheets.cells import get_natural_sort_key
from lexicortex.study.first_level import FirstLevel
from lexicortex.validation.order import check_order
from lexicortex.validation.runs import check_one_scale, check_runs
from lexicortex.validation.validator import InputValidator


def read_beta_metadata(
    validator: InputValidator, model: FirstLevel
) -> dict[str, RecordingMetadata]:
    """Return the metadata that each participant's store will have once `model` is fitted."""
    metadata, orders = {}, []
    for participant, scan_set in check_runs(
        validator, model.runs, "recordings", ["stimulus"]
    ).items():
        with validator.collect_errors(f"recordings, participant {participant!r}"):
            orders.append(
                [
                    trial_model(s.events, s.times, s.confounds, model.hrf, model.drift).stimuli
                    for s in scan_set.scans
                ]
            )
            presented_events = [
                find_presentations(scan.events, scan.times).events for scan in scan_set.scans
            ]
            check_one_scale(scan_set.scans, [events.durations for events in presented_events])
            repeats, geometry = count_repeats(scan_set.scans), scan_set.geometry
            stimuli = sorted(repeats, key=get_natural_sort_key)
            max_repeats = max(repeats.values())
            metadata[participant] = RecordingMetadata(
                stimuli, max_repeats, len(geometry.index), geometry
            )
    is_complete = metadata and len(metadata) == len(validator.context.recordings)
    if is_complete and not model.random_order:
        schedules = [Schedule(runs=runs, orders=runs) for runs in orders]
        override = "put 'random_order: true' beside 'runs' in 'recordings'"
        check_order(validator, {f"the events of {model.runs}": schedules}, override)
    return metadata
