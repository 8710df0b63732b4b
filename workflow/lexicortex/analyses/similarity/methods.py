"""The methods of a `similarity` analysis."""

from lexicortex.analyses.similarity.settings import Similarity
from lexicortex.methods.references import ANDERSON, KRIEGESKORTE


def describe_methods(settings: Similarity) -> tuple[str, list[str]]:
    """Return the methods paragraph, and its references."""
    text = (
        "The models were compared by representational similarity analysis (Kriegeskorte et al. "
        "2008), following Anderson et al. (2021). In each model, every two stimuli were "
        "correlated across the features (Pearson), and every two models were correlated across "
        "those values (Spearman)."
    )
    if settings.permutations:
        text += (
            f" Each correlation was tested, one-sided, against {settings.permutations:,} "
            "permutations of one model's stimuli."
        )
        if settings.group:
            text += f" Any stimuli with the same text or “{settings.group}” moved together."
    return text, [KRIEGESKORTE, ANDERSON]
