"""The methods paragraph of an `encoding` analysis."""

from collections.abc import Iterator
from itertools import chain

from lexicortex.analyses.encoding.settings import Encoding
from lexicortex.constants import BEST, CROSS_PARTICIPANT, DECODING, RANK, RSA, TWO_VS_TWO
from lexicortex.methods.group_tests import describe_group_test
from lexicortex.methods.references import ANDERSON, BENJAMINI, KRIEGESKORTE, select_cited_references

MITCHELL = (
    "Mitchell TM, Shinkareva SV, Carlson A, Chang KM, Malave VL, Mason RA, Just MA (2008). "
    "Predicting human brain activity associated with the meanings of nouns. Science 320:1191–1195."
)
PEREIRA = (
    "Pereira F, Lou B, Pritchett B, Ritter S, Gershman SJ, Kanwisher N, Botvinick M, Fedorenko E "
    "(2018). Toward a universal decoder of linguistic meaning from brain activation. Nature "
    "Communications 9:963."
)
METRIC_DESCRIPTIONS = {
    RANK: "A prediction's rank score was the fraction of the other stimuli whose patterns "
    "correlated less with it than the correct one did.",
    TWO_VS_TWO: "In the 2-vs-2 test (Mitchell et al. 2008), two stimuli were held out of the whole "
    "fit, and counted as correct if their predictions' summed correlation with their own patterns "
    "exceeded that with each other's.",
    RSA: "For representational similarity (Kriegeskorte et al. 2008), the correlations between the "
    "stimuli's patterns were compared with the cosines of their z-scored features (Spearman), "
    "leaving out pairs within a group.",
    DECODING: "For decoding (Pereira et al. 2018), ridge regression predicted the features from "
    "the voxels in the same folds, and the correct stimulus was ranked among all by the "
    "correlation of its features with the prediction.",
}


def describe_methods(settings: Encoding) -> tuple[str, list[str]]:
    """Return the paragraph for `settings`, and the references that it cites."""
    sections = _describe_fit(settings), _describe_scores(settings), _describe_tests(settings)
    text = " ".join(chain(*sections))
    return text, select_cited_references(text, ANDERSON, BENJAMINI, KRIEGESKORTE, MITCHELL, PEREIRA)


def _describe_fit(settings: Encoding) -> Iterator[str]:
    uses_ridge = set(settings.metrics) != {RSA}
    if uses_ridge:
        yield (
            "Response patterns were related to each model's features by cross-validated ridge "
            "regression, in each participant and region, following Anderson et al. (2021)."
        )
    if settings.split == "kfold":
        yield f"The stimuli were assigned to {settings.folds} folds."
    else:
        words = ", ".join(f"“{word}”" for word in settings.shared_words)
        yield (
            "Each stimulus was tested in a fold that trained on the stimuli sharing no word with "
            f"it{f' (apart from {words})' if words else ''}."
        )
    if settings.group:
        yield f"Any stimuli with the same text or “{settings.group}” were held out together."
    if settings.voxels != "all":
        yield (
            f"Each fold selected a region's {settings.voxels} most stable voxels (by the mean "
            "correlation between repeats, across its training stimuli)."
        )
    if uses_ridge:
        grid = ", ".join(f"{penalty:g}" for penalty in settings.penalties)
        yield (
            "Any repeats were averaged, and features and voxels were z-scored on the training "
            f"stimuli. Each fold chose its penalty ({grid}) "
            "by the rank score of separate tuning stimuli or, with none, by leave-one-out error."
        )
    if best_layers := [name for name in settings.list_references() if name.endswith(BEST)]:
        yield (
            f"For {', '.join(best_layers)}, each participant's folds chose the layer in the same "
            "way, but by leave-one-out error wherever there were under ten tuning stimuli."
        )
    if settings.missing == "allow":
        yield "Each participant was scored on the stimuli that they saw."


def _describe_scores(settings: Encoding) -> Iterator[str]:
    yield from (METRIC_DESCRIPTIONS[metric] for metric in dict.fromkeys(settings.metrics))
    if settings.semipartial:
        yield (
            "A semipartial score ranked what remained of a model's prediction after regressing it "
            "on those of the rest of its set. It can be above chance for a noisy or nonlinear copy "
            "of another model, so it does not show that a model adds information."
        )
    if settings.joint:
        yield (
            "Sets of models were also fitted together by banded ridge regression, with the "
            "models' weights tuned inside each fold. A model's gain was the set's rank score above "
            "chance, minus that of the set without it."
        )
    if CROSS_PARTICIPANT in settings.list_references():
        yield (
            "Cross-participant predictions mixed a participant's training patterns with the mean "
            "weights that reconstructed the test pattern in the other participants."
        )
    if "repeats" in settings.ceilings:
        yield (
            "Noise ceilings were the scores of a noiseless Gaussian signal, whose strength and "
            "dimensionality, and the noise along it, were estimated from the differences between "
            "repeats. They were not clipped."
        )


def _describe_tests(settings: Encoding) -> Iterator[str]:
    is_measured = settings.chance == "measured"
    if set(settings.metrics) - {RSA}:
        measured_level = (
            "its mean over the test pattern and that pattern's reflection about the "
            "precision-weighted mean of the other patterns"
        )
        chance_level = measured_level if is_measured else "taken to be 0.5"
        yield f"The chance level of a cross-validated score was {chance_level}."
    if RSA in settings.metrics and is_measured:
        yield (
            "The chance level of a similarity was its mean over all permutations of the stimuli, "
            "plus the bias caused by z-scoring patterns of unequal variance."
        )
    if settings.permutations and settings.permute != []:
        models = ", ".join(settings.permute or ["single-layer models and layers listed by name"])
        yield (
            f"Where the groups of stimuli allowed it, the mean score above chance of {models} was "
            f"tested against {settings.permutations:,} permutations of the features, each refitted "
            "in full and the same for all participants."
        )
        if is_measured and set(settings.metrics) - {RSA}:
            yield "Means of cross-validated scores were divided by their root mean square first."
    yield describe_group_test(settings.group_test)
    yield (
        "The false discovery rate was controlled within each family of tests (Benjamini and "
        "Hochberg 1995)."
    )
