"""How an analysis divides into jobs: its cohorts, permuted models and blocks of permutations."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from math import ceil

from lexicortex.analyses.encoding.settings import Encoding, is_rank_only
from lexicortex.constants import BEST, RANK
from lexicortex.sheets.cells import get_natural_sort_key
from lexicortex.study.context import StudyContext
from lexicortex.study.prediction import Comparison
from lexicortex.study.references import drop_implied_layers, list_single_layers

SINGLE_COHORT_NAME = "all"


@dataclass(frozen=True)
class CohortMembers:
    """The participants who saw the same stimuli."""

    stimulus_ids: list[str] | None
    """None stands for all stimuli in the sheet."""
    participant_keys: list[str]


def get_cohorts(context: StudyContext, analysis: str) -> dict[str, CohortMembers]:
    """Return the cohorts of `analysis`, each by a name that changes only with its stimuli."""
    return group_participants(context, context.get_analysis(analysis, Encoding).missing == "allow")


@cache
def group_participants(context: StudyContext, allow_missing: bool) -> dict[str, CohortMembers]:
    """Group the participants by their stimuli, which can differ only if `allow_missing`."""
    if not allow_missing or context.study.simulate:
        return {SINGLE_COHORT_NAME: CohortMembers(None, list(context.participants))}
    cohorts: dict[str, CohortMembers] = {}
    for key, participant_id in context.participants.items():
        stimulus_ids = _read_presented_stimuli(context, participant_id)
        name = hashlib.sha256(json.dumps(stimulus_ids).encode()).hexdigest()[:12]
        cohorts.setdefault(name, CohortMembers(stimulus_ids, [])).participant_keys.append(key)
    return cohorts


def _read_presented_stimuli(context: StudyContext, participant_id: str) -> list[str]:
    from lexicortex.recordings.metadata import list_presented_stimuli
    from lexicortex.recordings.presentations import count_repeats
    from lexicortex.recordings.runs import open_runs

    if not (first_level := context.study.first_level):
        return list_presented_stimuli(context.recordings[participant_id])
    scans = open_runs(context.get_runs(first_level.runs)[participant_id]).scans
    return sorted(count_repeats(scans), key=get_natural_sort_key)


def list_permutation_blocks(settings: Encoding) -> list[tuple[int, int]]:
    """Return each job's first and last permutation: by default, at most 8 jobs of at least 100."""
    permutation_count = settings.permutations
    block_size = settings.shuffles_per_job or max(100, 10 * ceil(permutation_count / 80))
    return [
        (first, min(first + block_size, permutation_count) - 1)
        for first in range(0, permutation_count, block_size)
    ]


def list_additional_metrics(settings: Encoding) -> list[str]:
    """Return the metrics other than `rank`, each of which is one job of the rule `measure`."""
    return [metric for metric in dict.fromkeys(settings.metrics) if metric != RANK]


def list_primary_references(context: StudyContext, analysis: str) -> list[str]:
    """Return the single layers of `analysis` that have fixed features."""
    return [name for name in list_single_layers(context, analysis) if not is_rank_only(name)]


def list_permuted_references(context: StudyContext, analysis: str) -> list[str]:
    """Return the models and layers that are refitted under permutations."""
    references = context.get_analysis(analysis, Encoding).permute
    if references is None:
        return list_primary_references(context, analysis)
    return drop_implied_layers(references)


def get_comparisons(context: StudyContext, analysis: str) -> dict[str, Comparison]:
    """Return the families of comparisons, by name."""
    settings = context.get_analysis(analysis, Encoding)
    references = list_permuted_references(context, analysis) or list_primary_references(
        context, analysis
    )
    best_layers = [reference for reference in settings.models or [] if reference.endswith(BEST)]
    return settings.get_comparison_families([*references, *best_layers])
