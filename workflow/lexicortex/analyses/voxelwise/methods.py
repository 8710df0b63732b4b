"""The methods paragraph of a `voxelwise` analysis."""

from lexicortex.analyses.voxelwise.settings import (
    CHANCE_SHIFT_COUNT,
    DELAY_SECONDS,
    GAP_SECONDS,
    WINDOW_SECONDS,
    Voxelwise,
)
from lexicortex.methods.first_level import describe_drift
from lexicortex.methods.group_tests import describe_group_test
from lexicortex.methods.references import BENJAMINI, select_cited_references

HIMALAYA = (
    "Dupré la Tour T, Eickenberg M, Nunez-Elizalde AO, Gallant JL (2022). Feature-space selection "
    "with banded ridge regression. NeuroImage, doi:10.1016/j.neuroimage.2022.119728."
)


def describe_methods(settings: Voxelwise) -> tuple[str, list[str]]:
    """Return the paragraph for `settings`, and the references that it cites."""
    penalties = ", ".join(f"{penalty:g}" for penalty in settings.penalties)
    sentences = [
        _describe_story(settings) if settings.runs else _describe_betas(settings),
        "Each voxel was predicted by ridge regression, solved with himalaya (Dupré la Tour et al. "
        "2022), from features z-scored on the training rows. In each fold, its penalty was chosen "
        f"from {penalties} times the number of features, by the squared error in an inner "
        "cross-validation of the training rows. Pearson's r was computed within each held-out fold "
        "and averaged; R² was relative to predicting the training mean. A region's score was the "
        "mean over its voxels.",
    ]
    if settings.joint:
        sentences.append(
            "Sets of models were fitted by banded ridge, with each voxel's weighting of the models "
            "chosen like its penalty. A model's gain was the set's R² minus that of the set "
            "without it, and was tested against 0 like a score without permutations."
        )
    if settings.permutations:
        sampling_units = "time blocks" if settings.runs else "stimuli"
        permutation_method = (
            "circular shifts of the features" if settings.runs else "permutations of the stimuli"
        )
        sentences.append(
            f"The whole fit was repeated for up to {settings.permutations:,} {permutation_method}, "
            "the same for all participants, each on a sample of the voxels. The group's mean r in "
            f"each region, divided by its standard error over {sampling_units}, was tested against "
            "these. Each voxel's "
            "r, divided by its standard error, was tested against the null pooled over voxels "
            "(extended by an exponential tail), with the false discovery rate controlled over "
            "each map (Benjamini and Hochberg 1995)."
        )
    elif settings.runs:
        sentences.append(f"Chance was the mean r under {CHANCE_SHIFT_COUNT} circular shifts.")
    sentences.append(describe_group_test(settings.group_test))
    if settings.runs:
        sentences.append("The stimuli of these tests were contiguous time blocks of the stories.")
    text = " ".join(sentences)
    return text, [HIMALAYA, *select_cited_references(text, BENJAMINI)]


def _describe_betas(settings: Voxelwise) -> str:
    groups = f" or “{settings.group}”" if settings.group else ""
    return (
        f"Repeats were averaged, and the stimuli were assigned to {settings.folds} folds, keeping "
        f"together any with the same text{groups}."
    )


def _describe_story(settings: Voxelwise) -> str:
    drift = describe_drift(settings.drift)
    window_text = f"{WINDOW_SECONDS} s windows, at delays of {', '.join(map(str, DELAY_SECONDS))} s"
    if settings.delays:
        window_text = f"each volume, at delays of {', '.join(map(str, settings.delays))} volumes"
    gap = f"{settings.gap} volumes"
    if settings.gap is None:
        gap = f"the longest delay plus {GAP_SECONDS} s"
    recurrence_sentence = " No fold was trained on a passage that it tested." * (
        settings.recurring == "apart"
    )
    return (
        "Features were computed for each word (by a transformer, after the words before it and no "
        f"others) and summed by word onset over {window_text}. Drift ({drift}) and any confounds "
        "were removed from each run's time series, which were then "
        f"z-scored. There were {settings.folds} contiguous folds, with a gap of {gap} on each side."
        f"{recurrence_sentence}"
    )
