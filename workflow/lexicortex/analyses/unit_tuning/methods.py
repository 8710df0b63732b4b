"""The methods paragraph of a `unit-tuning` analysis."""

from lexicortex.analyses.unit_tuning.settings import UnitTuning
from lexicortex.constants import SIGNIFICANCE_LEVEL

CITATION = (
    "Tankus A, Fried I, Shoham S (2012). Structured neuronal encoding and decoding of human speech "
    "features. Nature Communications 3:1015."
)


def describe_methods(settings: UnitTuning) -> tuple[str, list[str]]:
    """Return the methods paragraph for `settings`, and its references."""
    test = "a paired t-test"
    if settings.responsive_test == "exact":
        test = "both a paired t-test and an exact binomial test of the counts"
    order = (
        f"the order {', '.join(settings.order)}" if settings.order else "the order a, e, i, u, o"
    )
    fit = f"a cosine over {order} fitted their mean rates with R² > 0.7"
    sentences = [
        "Units were analysed following Tankus et al. (2012).",
        "A unit was responsive if, for any condition, its rate from "
        f"{_format_window(settings.response)} around the onset differed from that from "
        f"{_format_window(settings.baseline)} around the cue by {test}, at a false discovery rate "
        f"of {SIGNIFICANCE_LEVEL} over units and conditions.",
        "Units that responded in listening controls, where there were any, were left out.",
        f"Each responsive unit's rate was measured over three {settings.peak_bin * 1000:g} ms "
        f"bins, centred on the bin with the most spikes from {_format_window(settings.peak)}; it "
        "was tuned if an ANOVA found the conditions to differ, at the same false discovery rate.",
        "Tuned units were sharp if all conditions but the top two were alike (ANOVA, p > 0.1), "
        f"and{'' if settings.order else ', if the conditions were the five vowels,'} broad if "
        f"{fit}; those that were both counted as sharp if they responded to at most two "
        "conditions.",
        "Conditions were decoded from a pseudo-population by basis pursuit denoising, one problem "
        "per condition, on standardised counts in the baseline and from "
        f"{' and '.join(map(_format_window, settings.bins))} around the onset, with "
        f"{settings.folds}-fold cross-validation (fewer folds where a session had fewer trials) "
        "and σ chosen by inner folds.",
        "The cyclic order of the conditions was inferred from each trial's strongest wrong "
        f"condition, over {settings.drops} runs with {settings.dropped:.0%} of the units dropped.",
    ]
    if settings.accuracy_test == "t":
        sentences.append("The folds' accuracies were tested against chance by a one-sided t-test.")
    elif settings.permutations:
        sentences.append(
            f"Accuracy was tested against {settings.permutations} permutations of the labels "
            "within sessions, with the decoder retrained at one fixed penalty for real and "
            "permuted data."
        )
    if settings.permutations:
        sentences.append(
            f"The order was tested against {settings.permutations} permutations of each unit's "
            "conditions. Where no permutation reached a statistic, the standardised permutations "
            "of all regions were pooled for a finer p. Each kind of test was corrected over the "
            "regions (Benjamini–Hochberg)."
        )
    return " ".join(sentences), [CITATION]


def _format_window(window: list[float]) -> str:
    return f"{window[0] * 1000:g} to {window[1] * 1000:g} ms".replace("-", "−")
