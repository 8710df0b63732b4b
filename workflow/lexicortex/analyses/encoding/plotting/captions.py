"""The axis labels and captions of an encoding analysis's figures of scores."""

from collections.abc import Sequence

from lexicortex.constants import (
    CROSS_PARTICIPANT,
    DECODING,
    RANK,
    RSA,
    SIGNIFICANCE_LEVEL,
    TWO_VS_TWO,
    get_nominal_chance,
)
from lexicortex.errors import format_list
from lexicortex.plotting.marks import describe_ceilings, describe_chance_tests, describe_marks
from lexicortex.plotting.results import ResultTables

EMPTY_CAPTION = "No region could be scored."
AXIS_LABELS = {
    RANK: "Rank score",
    TWO_VS_TWO: "2-vs-2 accuracy",
    RSA: "Spearman's rho",
    DECODING: "Decoding rank",
    "semipartial": "Semipartial rank",
    "gain": "Gain in rank",
    "joint": "Rank score",
}
METRIC_DESCRIPTIONS = {
    RANK: "How well {} predicts the responses to held-out stimuli.",
    TWO_VS_TWO: "How often {} matches two held-out stimuli to the right responses.",
    RSA: "How closely the similarities of the stimuli in {} follow those in the brain.",
    DECODING: "How well the features of {} are decoded from the responses to held-out stimuli.",
    "semipartial": "The score of the prediction of {} after regressing out those of the rest of "
    "the set {set!r}. A copy of another model can also score above chance.",
    "gain": "What {} adds to a joint fit of the rest of the set {set!r}.",
    "joint": "How well each set of models, fitted together, predicts held-out responses.",
}


def get_axis_label(metric: str) -> str:
    """Return the label of the score axis for `metric`."""
    return AXIS_LABELS[metric.partition(":")[0]]


def describe_bars(results: ResultTables, metric: str, members: Sequence[str]) -> str:
    """Return the caption for the bars of `results`. `members` are the models of a metric's set."""
    if results.scores.empty:
        return EMPTY_CAPTION
    kind, _, set_name = metric.partition(":")
    sentences = [METRIC_DESCRIPTIONS[kind].format("each model", set=set_name)]
    if set_name:
        sentences.append(f"The set is {format_list(members, 40)}.")
    sentences.append(
        "Each bar runs from the model's chance level (black tick) to "
        f"{_describe_mean(results, 'line')}; the dashed line is {get_nominal_chance(metric)}."
    )
    sentences.append(describe_marks(results.tests))
    comparisons = results.tests[results.tests.versus != "chance"].dropna(subset="q")
    families, test_names = comparisons.family.unique(), " or ".join(comparisons.test.unique())
    test_description = (
        f"two-sided {test_names} test of score − chance, FDR-corrected within "
        f"{format_list(families)}"
    )
    if results.find_wins():
        sentences.append(
            "At the right, a line runs from a model's dot to a tick at each model that it beats "
            f"({test_description}; q ≤ {SIGNIFICANCE_LEVEL}). Other pairs were not "
            "significant or not compared."
        )
    elif len(families):
        sentences.append(
            f"No comparison between these models reached q ≤ {SIGNIFICANCE_LEVEL} "
            f"({test_description})."
        )
    if results.tests[["model", "versus"]].eq(CROSS_PARTICIPANT).any(axis=None):
        sentences.append(
            f"Tests of {CROSS_PARTICIPANT} are lenient: its scores are not independent."
        )
    elif (results.scores.model == CROSS_PARTICIPANT).any():
        sentences.append(f"{CROSS_PARTICIPANT} is a reference level, and is not tested.")
    return " ".join([*sentences, describe_ceilings(results)]).strip()


def describe_layer_curves(results: ResultTables, metric: str, model: str) -> str:
    """Return the caption for the curves of the layers of `model` in `metric`."""
    if results.scores.empty:
        return EMPTY_CAPTION
    test_description = describe_chance_tests(results.tests)
    significance_text = (
        f"Filled points are above chance ({test_description}; q ≤ {SIGNIFICANCE_LEVEL})."
        if test_description
        else ""
    )
    return (
        f"{METRIC_DESCRIPTIONS[metric].format(f'each layer of {model}')} The curve is "
        f"{_describe_mean(results, 'band')}; the dashed line is chance. "
        f"{significance_text or 'No layer was tested.'} {describe_ceilings(results)}"
    ).strip()


def _describe_mean(results: ResultTables, error_shape: str) -> str:
    """Describe the plotted mean. `error_shape` names what shows its standard error."""
    counts = results.scores.groupby("region").participant.nunique()
    if counts.max() == 1:
        return "the score of one participant"
    count = " to ".join(str(n) for n in dict.fromkeys([counts.min(), counts.max()]))
    return f"the mean of {count} participants ({error_shape}: ± SEM)"
