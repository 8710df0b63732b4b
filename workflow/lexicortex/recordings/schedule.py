"""Extract the runs and the presentation order of ready-made betas from their sheets."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from lexicortex.arrays import Floats
from lexicortex.sheets.cells import get_natural_sort_key
from lexicortex.sheets.numbers import MISSING_VALUES, parse_number
from lexicortex.sheets.recordings import Recording
from lexicortex.sheets.sheet import read_sheet
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.sheets.trials import read_trials

type Trial = Mapping[str, str]
"""A row of a sheet by normalized column name, with at least `stimulus`."""

COLUMN_PATTERNS = {
    "session": "ses|sess|session|day",
    "run": "run|scan|chunks?",
    "block": "block",
    "onset": "((stim|stimulus|trial)?(onset|start))(time)?(s|sec|seconds|ms)?|time",
    "order": "(presentation|trial|stim|stimulus)?order",
    "trial": "trial",
}
"""Each may end in a suffix such as `_id` or `Number`."""
FILE = "file"
"""The key of a trial's file, which counts as a run if the file holds several trials."""
MIN_RUN_LENGTH = 4


@dataclass
class Schedule:
    """What one participant's sheets state about the presentations, as stimulus ids."""

    runs: list[list[str]] = field(default_factory=list)
    blocks: list[list[str]] = field(default_factory=list)
    orders: list[list[str]] = field(default_factory=list)
    """The runs whose presentation order is known, in that order."""


def normalize_rows(columns: Mapping[str, Sequence[str]]) -> list[dict[str, str]]:
    """Return each row's non-empty cells in the columns that match `COLUMN_PATTERNS`."""
    rows: list[dict[str, str]] = [{} for _ in next(iter(columns.values()))]
    for name, cells in columns.items():
        letters = re.sub(r"[\W_]", "", name)
        for key, pattern in COLUMN_PATTERNS.items():
            if re.fullmatch(f"({pattern})(id|n|nr|no|num|number|idx|index)?", letters):
                for row, cell in zip(rows, cells, strict=True):
                    if cell.casefold() not in MISSING_VALUES:
                        row.setdefault(key, cell.casefold())
    return rows


def read_file_trials(
    recording: Recording, stimulus_ids: Sequence[str], file_cells: Mapping[str, str]
) -> list[Trial]:
    """Return the trials of one row of the recordings sheet.

    Args:
        recording: The row.
        stimulus_ids: The file's stimuli, which are used if it has no trials sheet.
        file_cells: The row's result from `normalize_rows`.
    """
    shared = dict(file_cells)
    if len(set(stimulus_ids)) > 1:
        shared = {key: shared[key] for key in ("session", "run", "block") if key in shared}
        shared[FILE] = f"{recording.file} {recording.variable}"
    # BIDS entities, which also identify the run of a file with a single trial.
    for key, entity in ("session", "ses"), ("run", "run"):
        path = "/".join(recording.file.parts[-2:])
        if labels := re.findall(rf"(?<![a-z]){entity}[-_]?(\d+)", path, re.IGNORECASE):
            shared.setdefault(key, labels[-1])
    if not recording.trials:
        return [{**shared, "stimulus": stimulus_id} for stimulus_id in stimulus_ids]
    rows = normalize_rows(read_sheet(recording.trials, ["stimulus"], ["stimulus"]).columns)
    return [
        {**shared, **row, "stimulus": trial.stimulus}
        for row, trial in zip(rows, read_trials(recording.trials), strict=True)
        if trial
    ]


def extract_stimuli_schedule(stimuli: Stimuli) -> Schedule:
    """Return the schedule in the stimuli sheet, which is the same for all participants."""
    rows = normalize_rows(stimuli.columns)
    trials = [
        # Here `trial` is commonly an item number.
        {key: cell for key, cell in row.items() if key != "trial"} | {"stimulus": stimulus_id}
        for row, stimulus_id in zip(rows, stimuli.ids, strict=True)
    ]
    return extract_schedule(trials, stimuli)


def extract_schedule(trials: Sequence[Trial], stimuli: Stimuli) -> Schedule:
    """Split one participant's trials into runs and blocks, and order those that state an order."""
    schedule = Schedule()
    for run_trials in _group_trials(trials, [FILE, "session", "run"]):
        blocks = _group_trials(run_trials, ["block"])
        if len(blocks) > 1:
            schedule.blocks += map(_get_stimulus_ids, blocks)
        # Onsets and trial numbers can start again in each block.
        is_numbered_by_run = any(
            (values := _parse_numbers(run_trials, key)) is not None and _is_distinct(values)
            for key in ("onset", "order", "trial")
        )
        parts = [run_trials] if is_numbered_by_run else blocks
        orders = [order for part in parts for order in _infer_orders(part, stimuli)]
        schedule.orders += orders
        has_unnamed_runs = len(blocks) == 1 and len(orders) > 1
        schedule.runs += orders if has_unnamed_runs else [_get_stimulus_ids(run_trials)]
    return schedule


def _infer_orders(trials: Sequence[Trial], stimuli: Stimuli) -> Iterator[list[str]]:
    """Yield the presentation order if it is stated, or several if its numbering starts again."""
    stimulus_ids = _get_stimulus_ids(trials)
    for key in "onset", "order", "trial":
        if (values := _parse_numbers(trials, key)) is None:
            continue
        if _is_distinct(values):
            orders = [[stimulus_ids[index] for index in np.argsort(values)]]
        else:
            bounds = [0, *np.flatnonzero(np.diff(values) <= 0) + 1, len(values)]
            orders = [stimulus_ids[start:stop] for start, stop in pairwise(bounds)]
            if len(values) < MIN_RUN_LENGTH * len(orders):
                continue  # for example, the position of a sentence within its passage
        # A `trial` column can be the row number of a sorted sheet.
        yield from (order for order in orders if key != "trial" or not _is_sorted(order, stimuli))
        return
    if ("run" in trials[0] or "block" in trials[0]) and not _is_sorted(stimulus_ids, stimuli):
        yield stimulus_ids


def _is_sorted(stimulus_ids: Sequence[str], stimuli: Stimuli) -> bool:
    """Return whether the ids are sorted by id or text, or follow the rows of the stimuli sheet."""
    row_numbers = dict(zip(stimuli.ids, stimuli.rows, strict=True))
    texts = dict(zip(stimuli.ids, map(str.casefold, stimuli.texts), strict=True))
    listed_ids = [name for name in dict.fromkeys(stimulus_ids) if name in texts]
    sort_keys = get_natural_sort_key, str, str.casefold, row_numbers.__getitem__, texts.__getitem__
    return any(listed_ids == sorted(listed_ids, key=key) for key in sort_keys)


def _group_trials(trials: Sequence[Trial], keys: Sequence[str]) -> list[list[Trial]]:
    groups: dict[tuple[str | None, ...], list[Trial]] = {}
    for trial in trials:
        groups.setdefault(tuple(map(trial.get, keys)), []).append(trial)
    return list(groups.values())


def _get_stimulus_ids(trials: Sequence[Trial]) -> list[str]:
    return [trial["stimulus"] for trial in trials]


def _parse_numbers(trials: Sequence[Trial], key: str) -> Floats | None:
    """Return the column's values, or None unless all are finite numbers."""
    values = np.array([parse_number(trial.get(key, "")) for trial in trials], float)
    return values if np.isfinite(values).all() else None


def _is_distinct(values: Floats) -> bool:
    return len(np.unique(values)) == len(values)
