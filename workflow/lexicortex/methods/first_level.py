"""The methods of first-level models, and of the betas that one gives."""

from lexicortex.study.first_level import HIGH_PASS, Drift, FirstLevel, Hrf

ABRAHAM = (
    "Abraham A, Pedregosa F, Eickenberg M, et al. (2014). Machine learning for neuroimaging with "
    "scikit-learn. Frontiers in Neuroinformatics 8:14."
)


def describe_drift(drift: Drift) -> str:
    return f"cosines up to {HIGH_PASS} Hz" if drift == "cosine" else "a cubic polynomial"


def describe_design(hrf: Hrf, drift: Drift) -> str:
    """Return the end of a sentence about regressors: their convolution and the nuisance terms."""
    response = {"spm": "SPM's", "glover": "Glover's"}[hrf]
    terms = describe_drift(drift)
    return (
        f"convolved with {response} haemodynamic response as nilearn defines it (Abraham et al. "
        f"2014). Each run had its own drift terms ({terms}) and any confounds given for it."
    )


def describe_first_level(settings: FirstLevel) -> tuple[str, list[str]]:
    """Return the paragraph on the estimation of betas, and its references."""
    text = (
        "A response was estimated for each presentation of a stimulus by ordinary least squares, "
        "in one model per run. Each presentation's regressor was a boxcar of its own duration, "
        f"{describe_design(settings.hrf, settings.drift)} Other events were modelled by their type."
    )
    if settings.equalise:
        text += (
            " Each estimate's deviation from its run's mean was then scaled to the run's median "
            "standard error, so that its noise did not depend on its duration."
        )
    return text, [ABRAHAM]
