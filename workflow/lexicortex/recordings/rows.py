"""Opens the file of one row of the recordings sheet, and matches its volumes to trials."""

from lexicortex.errors import InputError, format_list
from lexicortex.recordings.formats.containers import ARRAY_SUFFIX
from lexicortex.recordings.formats.images import IMAGE_SUFFIX, open_image
from lexicortex.recordings.formats.table import open_table
from lexicortex.recordings.source import Source
from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.trials import Trial, read_trials

ARRAY_COLUMNS = ("variable", "axes", "reference", "voxel_order")


def read_sheet_trials(row: Recording) -> list[Trial | None] | None:
    """Return the trials that the sheets list for `row`, or None if only its file names them."""
    if row.trials:
        return read_trials(row.trials)
    return [Trial(row.stimulus)] if row.stimulus else None


def open_row(row: Recording) -> tuple[Source, list[Trial | None]]:
    """Return the source of `row`, and the trial of each of its patterns (None if skipped)."""
    sheet_trials = read_sheet_trials(row)
    source = _open_source(row, len(sheet_trials) if sheet_trials else None).with_space(row.space)
    if sheet_trials is None:
        if source.stimuli is None:
            advice = (
                f"{row.file}: nothing says which stimuli its {source.volume_count} volume(s) "
                "belong to. In the recordings sheet, give 'trials' (a sheet with a row for each "
                "volume) or, for a single volume, 'stimulus'."
            )
            raise InputError(" ".join([advice, *source.notes]))
        sheet_trials = [Trial(name) if name else None for name in source.stimuli]
    trials = _match_trials(row, source, sheet_trials)
    if row.repeat:
        trials = [trial and Trial(trial.stimulus, trial.repeat or row.repeat) for trial in trials]
    return source, [trial for trial in trials for _ in range(source.repeat_count)]


def _match_trials(
    row: Recording, source: Source, sheet_trials: list[Trial | None]
) -> list[Trial | None]:
    """Return each volume's trial. `sheet_trials` describes all volumes, or one of their subsets."""
    if len(sheet_trials) == source.volume_count:
        return sheet_trials
    for subset in source.volume_subsets or [list(map(bool, source.stimuli or []))]:
        if len(sheet_trials) == sum(subset):
            remaining = iter(sheet_trials)
            return [next(remaining) if is_described else None for is_described in subset]
    if row.trials:
        coefficient_count = sum(source.volume_subsets[0]) if source.volume_subsets else 0
        alternative = f", or for each of the {coefficient_count} stimulus coefficients"
        raise InputError(
            f"{row.file} has {source.volume_count} volumes, but {row.trials} has "
            f"{len(sheet_trials)} rows. The sheet needs one row for each volume"
            f"{alternative if 0 < coefficient_count < source.volume_count else ''}, in the same "
            "order."
        )
    raise InputError(
        f"{row.file} has {source.volume_count} volumes, but 'stimulus' names only one. "
        "Give 'trials' instead: a sheet with a row for each volume."
    )


def _open_source(row: Recording, trial_count: int | None) -> Source:
    if row.preset:
        from lexicortex.recordings.formats.presets import open_preset

        reject_inapplicable_columns(row, "a preset", "axes", "voxel_order")
        return open_preset(row, row.preset)
    if ARRAY_SUFFIX.search(row.file.name):
        from lexicortex.recordings.formats.arrays import open_array_source

        return open_array_source(row, trial_count)
    if IMAGE_SUFFIX.search(row.file.name):
        reject_inapplicable_columns(row, "an image", *ARRAY_COLUMNS)
        return open_image(row.file, row.stimulus)
    if row.file.suffix.lower() in (".pkl", ".pickle", ".joblib", ".pt"):
        raise InputError(
            f"{row.file}: this is a pickle, which can run code when opened, so it is not read. "
            "If you trust it, load it in Python and save the array with np.save."
        )
    reject_inapplicable_columns(row, "a table", *ARRAY_COLUMNS, "trials", "stimulus", "mask")
    return open_table(row.file)


def reject_inapplicable_columns(row: Recording, kind: str, *columns: str) -> None:
    """Raise `InputError` if `row` fills one of `columns`, which do not apply to this `kind`."""
    if filled_columns := [name for name in columns if getattr(row, name)]:
        raise InputError(
            f"{row.file} is read as {kind}, which has no use for {format_list(filled_columns)}. "
            "Leave that empty in its row."
        )
