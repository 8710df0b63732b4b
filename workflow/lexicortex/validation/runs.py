"""Validates a runs sheet, for any analysis that reads one."""

from collections.abc import Sequence
from pathlib import Path

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.recordings.duplicates import DuplicateDetector
from lexicortex.recordings.runs import OpenedRun, RunDataset, open_runs
from lexicortex.sheets.transcript import describe_changes
from lexicortex.validation.summary import describe_channels
from lexicortex.validation.validator import InputValidator


def check_runs(
    validator: InputValidator, sheet: Path, config_path: str, columns: Sequence[str] = ()
) -> dict[str, RunDataset]:
    """Validate `sheet` and its files' headers, masks, confounds and events.

    Args:
        validator: Receives the errors and the summary lines.
        sheet: The runs sheet.
        config_path: The prefix of messages, such as `analyses.NAME`.
        columns: The columns that every events file must have.

    Returns:
        The scans of each valid participant, except runs that have yet to be simulated.
    """
    valid_scans, duplicate_detector = {}, DuplicateDetector()
    with validator.collect_errors(config_path):
        for participant, runs in validator.context.get_runs(sheet).items():
            participant_label = f"{config_path}, participant {participant!r}"
            with validator.collect_errors(participant_label):
                if not validator.check_files(
                    runs,
                    config_path if validator.context.is_generated(sheet) else participant_label,
                ):
                    continue
                scan_set = open_runs(runs)
                duplicate_detector.add_files(participant, scan_set.data_files)
                for scan in scan_set.scans:
                    for column in columns:
                        scan.events.filter_nonempty(column)
                valid_scans[participant] = scan_set
                volume_count = sum(len(scan.times) for scan in scan_set.scans)
                validator.summary.append(
                    f"{participant_label}: {len(scan_set.scans)} run(s), {volume_count} volumes, "
                    f"{describe_channels(scan_set.geometry)}"
                )
                validator.summary += [f"{participant_label}: {note}" for note in scan_set.notes]
                for scan in scan_set.scans:
                    notes = describe_changes(scan.events.columns, "word")
                    validator.summary += [f"{config_path}: {note}" for note in notes]
    return valid_scans


def check_one_scale(scans: Sequence[OpenedRun], durations: Sequence[Floats]) -> None:
    """Reject impulses at several TRs. `durations` are those of each run's modelled events."""
    repetition_times = {
        scan.run.tr
        for scan, run_durations in zip(scans, durations, strict=True)
        if not run_durations.all()
    }
    if len(repetition_times) > 1:
        raise InputError(
            f"the runs of {scans[0].run.participant!r} have the TRs "
            f"{format_list(sorted(repetition_times))}, and "
            "the size of an impulse's regressor depends on the TR. Give every event a duration "
            "(and leave 'impulses' off), or list runs of one TR."
        )
