"""The folds of a stimuli sheet, for participants with responses to some or all of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lexicortex.arrays import Ints
from lexicortex.cross_validation.splits import Fold, encode_labels, make_folds, merge_groups_by_text
from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.sheets.cells import normalize_column_name
from lexicortex.sheets.stimuli import Stimuli

if TYPE_CHECKING:  # the engine takes a `Design`, and must load without pydantic
    from lexicortex.study.split import Split


@dataclass(frozen=True)
class Design:
    """The stimuli of one cohort, and their folds."""

    seen: Ints
    """Shape (stimulus_count,): the sheet rows of the stimuli in use, which `folds` index."""
    folds: list[Fold]


def make_design(
    stimuli: Stimuli, split: Split, seed: int, stimulus_ids: Sequence[str] | None
) -> Design:
    """Build the folds of the stimuli with `stimulus_ids`, or of all if that is None.

    Args:
        stimuli: The stimuli sheet.
        split: The settings of the folds.
        seed: Seeds the assignment of `kfold`.
        stimulus_ids: The stimuli with responses, in any order.
    """
    group_labels = read_groups(stimuli, split)
    included_ids = set(stimuli.ids if stimulus_ids is None else stimulus_ids)
    row_indices = [
        row for row, stimulus_id in enumerate(stimuli.ids) if stimulus_id in included_ids
    ]
    texts = [stimuli.texts[row] for row in row_indices]
    try:
        folds = make_folds(
            texts, group_labels[row_indices], split.split, split.folds, split.shared_words, seed
        )
    except InputError as error:
        raise InputError(f"{stimuli.path}: {error}") from None
    return Design(np.array(row_indices), folds)


def read_groups(stimuli: Stimuli, split: Split) -> Ints:
    """Return each stimulus's label in the column `split.group`. Only the default may be absent."""
    column = normalize_column_name(split.group or "")
    if column not in stimuli.columns and column not in ("", "group"):
        hint = format_suggestion(column, stimuli.columns)
        raise InputError(f"{stimuli.path}: there is no column {split.group!r} to group by. {hint}")
    labels = stimuli.columns.get(column, [""] * len(stimuli.ids))
    # `Run1` and `run1` as two groups would leak one into the other.
    return encode_labels(label.casefold() for label in labels)


def read_group_labels(stimuli: Stimuli, split: Split) -> Ints:
    """Return shape (stimulus_count,): labels of the sets that folds and permutations keep whole."""
    return merge_groups_by_text(stimuli.texts, read_groups(stimuli, split))


def match_stimuli(
    stimuli: Stimuli, recorded_ids: Sequence[str], participant_label: str, allow_missing: bool
) -> None:
    """Raise `InputError` for responses to unknown stimuli, or for stimuli without a response.

    Args:
        stimuli: The stimuli sheet.
        recorded_ids: The stimuli to which the participant has responses.
        participant_label: The subject of the message.
        allow_missing: Whether stimuli without a response are allowed.
    """
    valid_ids, recorded = set(stimuli.ids), set(recorded_ids)
    problems = []
    if unknown := [stimulus_id for stimulus_id in recorded_ids if stimulus_id not in valid_ids]:
        problems.append(f"has ids that are not in {stimuli.path}: {format_list(unknown)}")
    if not allow_missing and (
        missing := [stimulus_id for stimulus_id in stimuli.ids if stimulus_id not in recorded]
    ):
        remedy = "" if unknown else " (set 'missing: allow' to score the recorded stimuli)"
        problems.append(f"has no response to {format_list(missing)}{remedy}")
    if problems:
        raise InputError(f"{participant_label} {', and '.join(problems)}.")
