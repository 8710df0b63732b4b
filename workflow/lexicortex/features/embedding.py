"""The interface of a model kind's module.

The module that a model's settings name has these functions:

    embed_stimuli(model, stimuli, context) -> Embedding
    validate_model(model, stimuli) -> list[str] | None       optional

`validate_model` is fast and raises `InputError`. For a layered model it returns the layer names,
if they can be determined. It is not called while a file of the model has yet to be downloaded.
"""

from dataclasses import dataclass, field
from pathlib import Path

from lexicortex.arrays import Floats
from lexicortex.study.model import ModelParams

SINGLE_LAYER = ""
"""The name of a single-layer model's layer."""


@dataclass(frozen=True)
class EmbeddingContext:
    """The inputs of `embed_stimuli` besides the model's settings and the stimuli."""

    seed: int = 0
    device: str = "cpu"
    inputs: dict[str, Path] = field(default_factory=dict)
    """Files that earlier jobs made for this model, such as its word vectors."""

    @classmethod
    def from_params(cls, params: ModelParams) -> EmbeddingContext:
        return cls(params.seed, params.device, params.inputs)


@dataclass(frozen=True)
class Embedding:
    """The features that a model computed."""

    layers: dict[str, Floats]
    """Each of shape (stimulus_count, feature_count), by the key `SINGLE_LAYER` or `L<number>`."""
    notes: list[str] = field(default_factory=list)
    """Sentences for the report, such as which words were skipped."""
    facts: dict[str, str] = field(default_factory=dict)
    """Provenance, such as the revision of a network."""
