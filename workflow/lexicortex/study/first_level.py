"""Settings of a first-level model of BOLD runs."""

from typing import Annotated, Any, Literal

from pydantic import Discriminator, Tag

from lexicortex.study.base import File, Section

Hrf = Literal["spm", "glover"]
Drift = Literal["cubic", "cosine"]
GroupTest = Literal["crossed-t", "t-test"]
HIGH_PASS = 0.01
"""The cosine drift's cut-off, in Hz."""


class RunModel(Section):
    """Runs, and how they are modelled."""

    runs: File
    """The runs sheet."""
    hrf: Hrf = "spm"
    """The haemodynamic response, as nilearn defines it."""
    drift: Drift = "cosine"
    """Each run's drift terms: cosines up to 0.01 Hz, or a cubic polynomial."""


class FirstLevel(RunModel):
    """Runs, and how they are modelled. As `recordings`, a beta is fitted to each presentation."""

    equalise: bool = True
    """Give a run's betas equal noise, whatever their durations; `false` for plain least squares."""
    random_order: bool = False
    """State that an order of presentation that recurs was drawn at random, and so accept it."""


class ReadyMadeBetas(Section):
    """A recordings sheet, with a statement about the order of presentation."""

    file: File
    """The recordings sheet."""
    random_order: bool = False
    """State that an order of presentation that recurs was drawn at random, and so accept it."""


def _get_recordings_tag(value: Any) -> str:
    if isinstance(value, ReadyMadeBetas) or (isinstance(value, dict) and "file" in value):
        return "ready-made"
    is_fitted = isinstance(value, dict) and value.keys().isdisjoint(["url", "simulated"])
    return "fitted" if is_fitted or isinstance(value, FirstLevel) else "sheet"


Recordings = Annotated[
    Annotated[File, Tag("sheet")]
    | Annotated[FirstLevel, Tag("fitted")]
    | Annotated[ReadyMadeBetas, Tag("ready-made")],
    Discriminator(_get_recordings_tag),
]
