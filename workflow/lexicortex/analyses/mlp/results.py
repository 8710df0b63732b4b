"""The predictions and scores of one participant, region and model."""

from dataclasses import dataclass

import numpy as np

from lexicortex.arrays import Floats, Ints


@dataclass(frozen=True)
class Predictions:
    """The held-out predictions of all folds."""

    predicted: Floats
    """Shape (stimulus_count, voxel_count), minus the mean of the fold's training images. NaN where
    the fold excluded the voxel."""
    observed: Floats
    """The observed images, with the shape and centring of `predicted`."""
    scores: Floats
    """Shape (2, stimulus_count, 2): (r2, rank) by stimulus by (score, chance)."""
    epochs: Ints
    """Shape (fold_count,): each fold's number of training epochs."""

    @classmethod
    def create_empty(cls, stimulus_count: int, voxel_count: int, fold_count: int) -> Predictions:
        """Return predictions and scores that are all NaN."""
        predicted, observed = np.full((2, stimulus_count, voxel_count), np.nan, np.float32)
        scores = np.full((2, stimulus_count, 2), np.nan)
        return cls(predicted, observed, scores, np.zeros(fold_count, np.int64))


@dataclass(frozen=True)
class LabelledScores:
    """The scores of `Predictions`, with the labels of their rows in the tables."""

    participant: str
    region: str
    model: str
    stimuli: list[str]
    scores: Floats
    """As `Predictions.scores`. All NaN if the region cannot be scored."""
    epochs: Ints
    null: Floats
    """Shape (permutation_count, 2, 2): (r2, rank) by (mean, mean square) of score − chance."""

    @property
    def key(self) -> tuple[str, str, str]:
        return self.participant, self.region, self.model
