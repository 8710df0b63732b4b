"""Validates the folds of an analysis."""

import numpy as np

from lexicortex.constants import CROSSED_T, MIN_POPULATION_SAMPLE
from lexicortex.cross_validation.design import make_design, read_groups
from lexicortex.errors import InputError
from lexicortex.sheets.cells import normalize_column_name
from lexicortex.sheets.sheet import reject_misspelt_columns
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.prediction import Prediction
from lexicortex.study.references import get_fitted_references, list_best_layer_models
from lexicortex.study.split import Split
from lexicortex.study.study import Study
from lexicortex.validation.summary import describe_groups
from lexicortex.validation.validator import InputValidator


def check_group_columns(study: Study, stimuli: Stimuli) -> None:
    """Check the columns that the analyses' `group` and the models' `context` name."""
    groups = [getattr(analysis, "group", None) for analysis in study.analyses.values()]
    contexts = [getattr(model, "context", None) for model in study.models.values()]
    columns = [normalize_column_name(name) for name in groups + contexts if isinstance(name, str)]
    # These two may be absent, so a misspelling would be silent.
    optional_columns = ["group"] * ("group" in columns) + ["position"] * any(contexts)
    reject_misspelt_columns(stimuli, optional_columns + columns, numeric=optional_columns)
    stimuli.reject_formula_errors(columns)
    for column in dict.fromkeys(columns):
        _reject_unfilled_groups(stimuli, column)


def _reject_unfilled_groups(stimuli: Stimuli, column: str) -> None:
    """Merged cells that are exported as text leave each label in its group's first row only."""
    cells = stimuli.columns.get(column, [])
    labels = [cell for cell in cells if cell]
    if 1 < len(set(labels)) == len(labels) < len(cells):
        empty_row = min(row for row, cell in zip(stimuli.rows, cells, strict=True) if not cell)
        raise InputError(
            f"{stimuli.path}, row {empty_row}: the {column!r} cell is empty, and each label in "
            "that column occurs once, so no stimuli would be grouped. Repeat the label in every "
            "row of its group."
        )


def list_stimulus_sets(
    validator: InputValidator, stimuli: Stimuli, allow_missing: bool
) -> dict[tuple[str, ...], str]:
    """Map each stimulus list that has separate folds to one of its participants ("" for all)."""
    if allow_missing and validator.recording_metadata:
        return {
            tuple(metadata.stimuli): participant_id
            for participant_id, metadata in validator.recording_metadata.items()
        }
    return {tuple(stimuli.ids): ""}


def check_folds(
    validator: InputValidator, name: str, split: Split, stimuli: Stimuli, allow_missing: bool
) -> None:
    """Build the folds of the analysis `name`, and add their sizes to the summary."""
    if split.group != "group":  # the line on the stimuli has the default column's count
        groups = (
            describe_groups(stimuli, normalize_column_name(split.group))
            if split.group
            else "no groups"
        )
        validator.summary.append(f"analyses.{name}: {groups}")
    for stimulus_ids, participant_id in list_stimulus_sets(
        validator, stimuli, allow_missing
    ).items():
        config_path = f"analyses.{name}" + f", for the stimuli of {participant_id!r}" * bool(
            participant_id
        )
        with validator.collect_errors(config_path):
            folds = make_design(stimuli, split, validator.context.study.seed, stimulus_ids).folds
            sizes = np.array([(len(fold.train), len(fold.tune)) for fold in folds])
            training_size, validation_size = (
                f"{size.mean():.1f} ± {size.std(ddof=1):.1f}" for size in sizes.T
            )
            validator.summary.append(
                f"{config_path}: {len(folds)} folds, "
                f"training {training_size}, tuning {validation_size}"
            )


def check_context(validator: InputValidator, name: str, split: Split, stimuli: Stimuli) -> None:
    """Reject a `split` that would put one context of a model into several groups."""
    groups = read_groups(stimuli, split)
    for model in (
        [
            *get_fitted_references(validator.context, name),
            *list_best_layer_models(validator.context, name),
        ]
        if split.group
        else []
    ):
        column = getattr(validator.context.study.models[model], "context", None) or ""
        cells = zip(stimuli.columns.get(normalize_column_name(column), []), groups, strict=False)
        context_group_pairs = {(passage, group) for passage, group in cells if passage}
        if len(context_group_pairs) > len(dict(context_group_pairs)):
            raise InputError(
                f"{model!r} reads each stimulus with its {column!r}, which the folds would "
                f"split, so it could score by recognising that. Set 'group: {column}' "
                "(or 'group: null' to accept this)."
            )


def check_participant_count(validator: InputValidator, name: str, participant_count: int) -> None:
    """Report it if the analysis's group tests cannot generalize to new participants."""
    if 0 < participant_count < MIN_POPULATION_SAMPLE:
        consequence = (
            "the tests generalize to new stimuli, for these participants only"
            if validator.context.get_analysis(name, Prediction).group_test == CROSSED_T
            else "no signed-rank test can be significant. Use 'group_test: crossed-t'"
        )
        validator.summary.append(
            f"analyses.{name}: with {participant_count} participant(s), {consequence}"
        )
