"""The rank score and its measured chance level."""

import torch
from torch import Tensor


def compute_rank_margin(correlations: Tensor, true_indices: Tensor) -> Tensor:
    """Count the stimuli that correlate less than the true one, minus those that correlate more.

    Args:
        correlations: Shape (..., prediction_count, stimulus_count). It is overwritten.
        true_indices: Shape (prediction_count,). The stimulus that each prediction is for.

    Returns:
        Shape (..., prediction_count). The values are integers, so their sums tie exactly.
    """
    return -subtract_true_correlation(correlations, true_indices).sign_().sum(-1)


def subtract_true_correlation(correlations: Tensor, true_indices: Tensor) -> Tensor:
    """Subtract each prediction's correlation with its true stimulus from its row, in place.

    The arguments are those of `compute_rank_margin`.
    """
    return correlations.sub_(_get_true_correlation(correlations, true_indices))


def compute_rank_scores(correlations: Tensor, true_indices: Tensor, reflected: Tensor) -> Tensor:
    """Compute the rank score and its chance level.

    The score is the fraction of the other stimuli that correlate less than the true one; ties count
    half. Under the null hypothesis the true pattern and its reflection are equally likely, so
    chance is the mean of their two scores.

    Args:
        correlations: Shape (..., prediction_count, stimulus_count).
        true_indices: Shape (prediction_count,). The stimulus that each prediction is for.
        reflected: Shape (..., prediction_count). Each prediction's correlation with the reflection
            of its true pattern (see `metrics.reflection`), scaled as `correlations` is.

    Returns:
        Score and chance in float64, of shape (..., prediction_count, 2).
    """
    true_correlation = _get_true_correlation(correlations, true_indices)
    observed_margin = (true_correlation - correlations).sign_().sum(-1)
    reflected_margin = (reflected[..., None] - correlations).sign_().sum(-1)
    reflected_margin -= (reflected - true_correlation[..., 0]).sign_()
    return stack_score_and_chance(observed_margin, reflected_margin, correlations.shape[-1] - 1)


def stack_score_and_chance(
    observed_margin: Tensor, reflected_margin: Tensor, comparison_count: int
) -> Tensor:
    """Convert rank margins to score and chance in float64, of shape (..., 2).

    Each margin has shape (...), and is the wins minus the losses in `comparison_count` comparisons,
    with the observed or with the reflected test pattern.
    """
    observed, reflected = observed_margin.double(), reflected_margin.double()
    return 0.5 + torch.stack([observed, (observed + reflected) / 2], dim=-1) / (
        2 * comparison_count
    )


def _get_true_correlation(correlations: Tensor, true_indices: Tensor) -> Tensor:
    return correlations.gather(-1, true_indices[:, None].expand(*correlations.shape[:-1], 1))
