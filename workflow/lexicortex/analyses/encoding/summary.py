"""Assemble the result tables of an analysis from all participants' scores, with notes on them."""

from collections.abc import Iterator, Mapping

import pandas as pd

from lexicortex.analyses.encoding.group_tests import StimulusSample, build_tests_table
from lexicortex.analyses.encoding.pair_folds import make_pair_folds
from lexicortex.analyses.encoding.results import Scores
from lexicortex.analyses.encoding.settings import SummarySettings
from lexicortex.analyses.encoding.tables import (
    Nulls,
    build_penalties_table,
    build_scores_table,
    build_stimulus_table,
    build_summary_table,
)
from lexicortex.constants import METRICS, TWO_VS_TWO
from lexicortex.cross_validation.design import make_design, read_group_labels
from lexicortex.cross_validation.permutations import GROUP_TEST_FALLBACK, describe_permutations
from lexicortex.recordings.group import merge_participant_notes
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.stats.families import list_model_pairs
from lexicortex.stats.table import (
    describe_scope,
    describe_underpowered_families,
    summarize_test_notes,
)

MIN_NOTED_FRACTION = 0.25
"""A note is written if this fraction of folds selects a penalty at either end of the grid."""


def summarize_scores(
    results: Mapping[str, Scores],
    participant_notes: dict[str, list[str]],
    nulls: Nulls,
    stimuli: Stimuli,
    settings: SummarySettings,
) -> tuple[list[pd.DataFrame], list[str]]:
    """Run the group tests, and tabulate them and the scores.

    Args:
        results: Each participant's scores.
        participant_notes: Each participant's notes.
        nulls: The scores of the permuted models.
        stimuli: The study's stimuli.
        settings: The settings that the tables depend on.

    Returns:
        The tables `scores`, `tests`, `summary`, `stimulus_scores` and `penalties`, and the notes.
    """
    is_measured = settings.is_chance_measured
    scores = build_scores_table(results, nulls, is_measured)
    models = list(dict.fromkeys(scores["model"][scores["metric"].isin(METRICS)]))
    group_labels = read_group_labels(stimuli, settings.split)
    stimulus_ids = max((result.stimuli for result in results.values()), key=len)
    design = make_design(stimuli, settings.split, settings.seed, stimulus_ids)
    two_vs_two_folds = (
        make_pair_folds(design.folds, group_labels[design.seen], settings.pair_count, settings.seed)
        if (scores["metric"] == TWO_VS_TWO).any()
        else []
    )
    tests = build_tests_table(
        results,
        nulls,
        {name: list_model_pairs(family, models) for name, family in settings.comparisons.items()},
        StimulusSample(stimuli.ids, group_labels, design, two_vs_two_folds),
        measured=is_measured,
        method=settings.group_test,
        test_cross_participant=settings.test_cross_participant,
    )
    penalties = build_penalties_table(results, settings.penalties)
    notes = list(merge_participant_notes(participant_notes))
    if settings.has_permutations:
        notes += describe_permutations(group_labels, instead=GROUP_TEST_FALLBACK)
    notes += [
        *describe_scope(tests),
        *summarize_test_notes(tests),
        *describe_underpowered_families(tests),
    ]
    notes += describe_extreme_penalties(penalties)
    stimulus_scores = build_stimulus_table(results, is_measured)
    return [scores, tests, build_summary_table(scores), stimulus_scores, penalties], notes


def describe_extreme_penalties(penalties: pd.DataFrame) -> Iterator[str]:
    """Yield a note for each end of the grid that folds often select, given `penalties.tsv`."""
    grid = penalties["penalty"]
    for extreme, penalty in ("smallest", grid.min()), ("largest", grid.max()):
        fractions = penalties[grid == penalty].groupby("model", sort=False)["share"].mean()
        fractions = fractions[fractions >= MIN_NOTED_FRACTION]
        if grid.nunique() > 1 and len(fractions):
            models = ", ".join(f"{model} ({fraction:.0%})" for model, fraction in fractions.items())
            yield (
                f"The {extreme} penalty, {penalty:g}, was selected in {MIN_NOTED_FRACTION:.0%} or "
                f"more of the folds for: {models}. See penalties.tsv."
            )
