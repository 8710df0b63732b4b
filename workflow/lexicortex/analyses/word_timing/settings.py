"""Settings of the `word-timing` analysis."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from lexicortex.study.analysis import Analysis
from lexicortex.study.base import File, Many, Section
from lexicortex.study.first_level import GroupTest
from lexicortex.study.tables import VectorSource


class TimingMethod(Section):
    """How one participant's words are modelled and decoded."""

    downsample: Annotated[Many[Annotated[int, Field(ge=1, le=100)]], Field(min_length=1)] = Field(
        [1, 2, 4]
    )
    """How many volumes to average, for each TR to be analysed; 1 is the acquired TR."""
    train_sessions: int = Field(2, ge=1)
    """How many sessions train the classifier in each split. The others test it."""
    voxels: int = Field(10_000, ge=3)
    """How many voxels, those with the highest training F, the classifier uses."""
    penalty: float | None = Field(None, ge=0)
    """The ridge penalty, in units of a word regressor's mean sum of squares; 0 is least squares.
    By default it is chosen by leaving out runs, and is 0.1 for F."""
    common_response: Literal["remove", "keep"] = "remove"
    """Whether decoding and R² first remove the response that all words share. `keep`, as published,
    decodes above chance even where every word has the same response."""
    onsets: Literal["exact", "rounded"] = "exact"
    """`rounded` moves the dynamic model's onsets to the nearest acquired volume, as published."""
    min_ratio: float = Field(1.1, gt=0)
    """The minimum training ratio of dynamic to static F of the voxels in `f_ratio`."""
    min_cluster: int = Field(10, ge=1)
    """The minimum number of such voxels that must touch, face to face."""

    @field_validator("downsample")
    @classmethod
    def _sort_factors(cls, factors: list[int]) -> list[int]:
        return sorted(set(factors))


class WordTiming(TimingMethod, Analysis):
    """Decode words from BOLD time series, with and without each word's own timing."""

    kind: Literal["word-timing"]
    runs: File
    """The runs sheet. Its events need the columns `word` and `trial`."""
    ratio_chance: Literal["noise", 1] = "noise"
    """The `chance` of `f_ratio`. `noise` is its value in white noise, and the ratio is then only
    described. With 1 it is tested as published, although noise alone exceeds that."""
    group_test: GroupTest = "crossed-t"
    """`crossed-t` averages each participant's conditions, and generalises over words as well.
    `t-test`, as published, counts a participant once in each condition, with the words fixed."""
    confusion_test: Literal["partial", "published"] = "partial"
    """`partial` tests only the partial correlations of the confusions. `published` also tests the
    plain ones, which are significant wherever sentences have topics."""
    frequent_words: int = Field(7, ge=0)
    """How many of the most frequent words to exclude when correlating accuracy with occurrences."""
    semantics: VectorSource | None = None
    """Word vectors, or a table with a word in each row, for the confusion analysis."""
    permutations: int = Field(100, ge=0, le=100_000)
    """How many permutations of the words test the confusions; 0 for none."""
    t_maps: bool = True
    """Whether to write every word's t map, for each session and model."""
