"""The noise ceilings of all participants, for both the workflow and `noise_ceilings`."""

from collections.abc import Collection, Iterable, Sequence

import pandas as pd

from lexicortex.analyses.encoding.ceilings.table import (
    CeilingRecord,
    build_ceilings_table,
    estimate_repeat_ceilings,
    list_participant_ceilings,
)
from lexicortex.analyses.encoding.cohorts import Cohort


def estimate_noise_ceilings(
    cohorts: Iterable[Cohort], sources: Collection[str], metrics: Sequence[str]
) -> pd.DataFrame:
    """Return `ceilings.tsv` for `metrics`, from `sources`: `repeats`, `participants` or both."""
    ceilings: list[CeilingRecord] = []
    for cohort in cohorts:
        folds, group_labels = cohort.design.folds, cohort.presented_group_labels
        scorable_regions = {
            participant_id: {name: r for name, r in participant.regions.items() if len(r.used)}
            for participant_id, participant in cohort.participants.items()
        }
        if "repeats" in sources:
            for participant_id, regions in scorable_regions.items():
                with cohort.participants[participant_id].open_trials() as (responses, is_present):
                    ceilings += estimate_repeat_ceilings(
                        participant_id, responses, is_present, regions, folds, group_labels
                    )
        if "participants" in sources:
            ceilings += list_participant_ceilings(scorable_regions)
    return build_ceilings_table(ceilings, metrics)
