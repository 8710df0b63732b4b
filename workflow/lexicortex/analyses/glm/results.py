"""One participant's estimated contrasts."""

from dataclasses import dataclass

from lexicortex.arrays import Floats


@dataclass(frozen=True)
class Contrasts:
    """The result of `LinearModel.fit`."""

    names: list[str]
    effects: Floats
    """Shape (contrast_count, channel_count), in the data's units."""
    t: Floats
    """The ordinary least-squares t, which assumes temporally independent noise."""
    p: Floats
    """Two-sided, allowing for the noise's autocorrelation."""
    surrogates: Floats
    """(contrast, 2, surrogate, channel) in the units of `t`: by time, and by stimulus."""
    surrogate_covariance: Floats
    """(contrast, 2, surrogate, surrogate): their expected covariance, with a trace of 1 or 0."""
    timelines: list[int]
    """The hash of each run's onsets."""
