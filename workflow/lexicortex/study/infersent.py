"""Settings of InferSent."""

import re
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from lexicortex.study.base import File, Section
from lexicortex.study.model import Untrainable
from lexicortex.study.word_models import VectorModel

PUBLISHED_HIDDEN_SIZE = 2048


class Training(Section):
    """Sentence pairs to train InferSent on, in the files of SNLI or SICK, and the schedule."""

    train: File
    """The pairs that the weights are fitted to."""
    dev: File
    """The pairs whose accuracy lowers the learning rate and picks the best epoch."""
    test: File | None = None
    """Pairs on which the final accuracy is reported."""
    epochs: int = Field(20, ge=1)
    """The most passes over the training pairs."""
    batch_size: int = Field(64, ge=1)
    """Pairs in each step of gradient descent."""
    learning_rate: float = Field(0.1, gt=0)
    """The rate in the first epoch."""
    classifier_units: int = Field(512, ge=1, le=16_384)
    """The width of the entailment classifier's hidden layer."""

    @property
    def files(self) -> list[Path]:
        return [file for file in (self.train, self.dev, self.test) if file]


class InferSentModel(Untrainable, VectorModel):
    """A bidirectional LSTM over word vectors, with max pooling."""

    module = "lexicortex.features.infersent.embed"
    network = True
    kind: Literal["infersent"]
    version: Literal[1, 2] = 1
    """Whose tokens and sentence markers to use. Version 1 reads GloVe, and version 2 fastText."""
    weights: File | None = None
    """The published weights, or those that an earlier study trained."""
    train: Training | None = None
    """Train the encoder in this study."""
    units: int | None = Field(None, ge=1, le=8192)
    """The LSTM's width in each direction. Default: that of the `weights`, or else 2048."""

    @model_validator(mode="after")
    def _check_weights_source(self) -> Self:
        if [self.weights is not None, self.train is not None, self.untrained].count(True) != 1:
            raise ValueError("give exactly one of 'weights', 'train' and 'untrained: true'.")
        # The two published files have the same shapes, so only the name can tell them apart.
        published_name = re.fullmatch(
            r"infersent([12])\.pkl", self.weights.name if self.weights else ""
        )
        if published_name and int(published_name[1]) != self.version:
            raise ValueError(
                f"{published_name[0]} needs 'version: {published_name[1]}', with the vectors that "
                "it was trained on (GloVe 840B for version 1, fastText's crawl-300d-2M for "
                "version 2)."
            )
        return self
