"""The rows, folds and permutations that participants with the same stimuli or stories share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lexicortex.analyses.voxelwise.permutations import draw_group_permutations
from lexicortex.analyses.voxelwise.settings import DELAY_SECONDS, FitSettings
from lexicortex.analyses.voxelwise.splits import OuterFold, make_group_folds
from lexicortex.analyses.voxelwise.story import (
    StoryRun,
    build_regressors,
    draw_story_shifts,
    label_time_blocks,
    make_story_folds,
)
from lexicortex.arrays import Floats, Ints
from lexicortex.cross_validation.design import read_group_labels
from lexicortex.cross_validation.permutations import (
    GROUP_TEST_FALLBACK,
    can_permute,
    describe_permutations,
)
from lexicortex.errors import InputError
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.split import Split as StimulusSplit

MAX_GRAM_SIZE = 15_000
MAX_VALUE_COUNT = 10**9


@dataclass(frozen=True)
class Design:
    """The cross-validation design of one cohort. A row is a stimulus or a volume."""

    folds: list[OuterFold]
    permutations: Ints
    """Shape (permutation_count, row_count): permutations of stimuli, or circular shifts."""
    build_rows: Callable[[Floats], Floats]
    """Maps a model's features of all stimuli or words to shape (row_count, regressor_count)."""
    notes: list[str]
    group_labels: Ints
    """Each row's group of stimuli or time block. A label means the same in every cohort."""
    has_permutation_test: bool
    """If false, any `permutations` serve only to measure the chance level."""


def build_stimulus_design(
    stimuli: Stimuli, stimulus_ids: Sequence[str], settings: FitSettings, seed: int
) -> Design:
    """Build the design of the rows of `stimuli` that have `stimulus_ids`, in the sheet's order."""
    row_indices = np.flatnonzero(np.isin(stimuli.ids, stimulus_ids))
    group_labels = read_group_labels(stimuli, StimulusSplit(group=settings.group))[row_indices]
    group_indices = np.unique(group_labels, return_inverse=True)[1]
    folds = make_group_folds(group_indices, settings.folds, seed)
    permutation_count = settings.permutations if can_permute(group_indices) else 0
    notes = (
        [
            *describe_permutations(
                group_indices, permutation_count, f"None were run. {GROUP_TEST_FALLBACK}"
            )
        ]
        if settings.permutations
        else []
    )

    def select_rows(features: Floats) -> Floats:
        check_design_size(len(group_indices), features.shape[1])
        return features[row_indices]

    return Design(
        folds,
        draw_group_permutations(group_indices, permutation_count, seed),
        select_rows,
        notes,
        group_labels,
        permutation_count > 0,
    )


def build_story_design(
    runs: Sequence[StoryRun],
    first_word_indices: Mapping[tuple[str, ...], int],
    settings: FitSettings,
    seed: int,
    other_runs: Sequence[StoryRun] = (),
) -> Design:
    """Build the design of a cohort's runs, concatenated in the order of `runs`.

    Args:
        runs: The runs of each participant of the cohort.
        first_word_indices: By a run's words, the index of its first word in a model's features.
        settings: Decide the folds, the delays and the number of shifts.
        seed: Seeds the order of the shifts.
        other_runs: The runs of the other cohorts, which must be shifted consistently with these.
    """
    permutations = draw_story_shifts(runs, other_runs, settings, seed)
    folds, notes = make_story_folds(runs, settings)
    if len(permutations) < settings.permutations:
        notes.append(f"The runs are too short for more than {len(permutations)} distinct shifts.")

    def build_rows(features: Floats) -> Floats:
        """Drift is kept: filtering both sides couples the folds, and inflates r on noise."""
        check_design_size(
            permutations.shape[1], len(settings.delays or DELAY_SECONDS) * features.shape[1]
        )
        parts = []
        for run in runs:
            start = first_word_indices[run.words]
            word_features = features[start : start + len(run.words)]
            parts.append(build_regressors(run, word_features, settings.delays))
        return np.vstack(parts)

    group_labels = label_time_blocks(runs, other_runs, settings.folds)
    return Design(folds, permutations, build_rows, notes, group_labels, settings.permutations > 0)


def check_design_size(row_count: int, regressor_count: int) -> None:
    """Raise `InputError` if the design matrix or its Gram matrix would exceed the memory limits."""
    if (
        min(row_count, regressor_count) > MAX_GRAM_SIZE
        or row_count * regressor_count > MAX_VALUE_COUNT
    ):
        raise InputError(
            f"{row_count:,} rows of {regressor_count:,} regressors are too many: one count must be "
            f"at most {MAX_GRAM_SIZE:,}, and their product at most {MAX_VALUE_COUNT:,}. "
            "Use fewer delays or features."
        )
