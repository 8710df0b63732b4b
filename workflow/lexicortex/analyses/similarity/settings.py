"""Settings of the `similarity` analysis."""

from typing import Literal

from pydantic import Field

from lexicortex.study.analysis import ModelAnalysis, References
from lexicortex.study.base import Name, Section


class MatrixFigure(Section):
    """A matrix of chosen models."""

    models: References
    """The models to draw, in order."""


class Similarity(ModelAnalysis):
    """Correlate every two models' similarities between stimuli (RSA). Needs no recordings."""

    kind: Literal["similarity"]
    permutations: int = Field(1000, ge=0, le=100_000)
    """How many shuffles of the stimuli test each correlation; 0 for none."""
    group: str | None = "group"
    """The stimuli column whose groups are shuffled whole; `null` shuffles every stimulus freely."""
    figures: dict[Name, MatrixFigure] = Field({})
    """Named figures, drawn as well as the matrix of all models."""

    def list_references(self) -> list[str]:
        drawn = [name for figure in self.figures.values() for name in figure.models]
        return list(dict.fromkeys([*super().list_references(), *drawn]))
