"""The methods paragraph of the group test that several analysis kinds share."""

from lexicortex.constants import MIN_POPULATION_SAMPLE, SIGNED_RANK, SIGNIFICANCE_LEVEL


def describe_group_test(method: str) -> str:
    """Return the sentences for the setting `group_test`."""
    subject = (
        "Differences between models (two-sided), and scores above chance that had no permutation "
        "test (one-sided), were tested"
    )
    error = (
        "a standard error that treats both participants and stimuli as random samples (with under "
        f"{MIN_POPULATION_SAMPLE} participants, the stimuli alone) and allows for the dependence "
        "between cross-validated scores"
    )
    intervals = f"{1 - SIGNIFICANCE_LEVEL:.0%} confidence intervals"
    if method == SIGNED_RANK:
        return (
            f"{subject} by signed-rank tests across participants, which generalize to new "
            f"participants on these stimuli only. The {intervals} use {error}."
        )
    return f"{subject} by t tests with {error}. The {intervals} use the same standard error."
