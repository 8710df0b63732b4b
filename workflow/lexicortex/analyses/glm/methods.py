"""The methods paragraph of a `glm` analysis."""

from lexicortex.analyses.glm.settings import Glm
from lexicortex.methods.first_level import ABRAHAM, describe_design


def describe_methods(settings: Glm) -> tuple[str, list[str]]:
    """Return the paragraph and its references."""
    conditions = (
        f"each value of the events' “{settings.column}”" if settings.column else "all events"
    )
    event_shape = "impulses" if settings.impulses else "boxcars of their durations"
    text = (
        "A general linear model was fitted to each participant's runs together by ordinary least "
        f"squares, with one regressor for {conditions}. The events were {event_shape}, "
        f"{describe_design(settings.hrf, settings.drift)} "
    )
    contrasts = (
        f"{name} ({', '.join(f'{key} {weight:+.3g}' for key, weight in weights.items())})"
        for name, weights in settings.contrasts.items()
    )
    if settings.contrasts:
        text += f"The contrasts were {'; '.join(contrasts)}."
    else:
        text += "Each condition was contrasted with the baseline."
    text += (
        " Within a participant, p-values allowed for autocorrelated noise by estimating its "
        "spectrum in each run and voxel, with Satterthwaite's degrees of freedom. Each contrast's "
        "t was averaged within regions and tested against zero across participants (two-sided "
        "t-test), and likewise in each voxel of a shared template."
    )
    if settings.group_test == "crossed-t":
        text += (
            " Those tests included the covariance of participants' errors that arises from shared "
            "event times or stimuli, as estimated from the residuals."
        )
    if settings.independent_contrasts:
        text += (
            " These contrasts were assumed to be independent of the effects tested in the regions "
            f"that they localized: {', '.join(settings.independent_contrasts)}."
        )
    return text, [ABRAHAM]
