"""Settings of the folds."""

from typing import Literal, Self

from pydantic import Field, model_validator

from lexicortex.study.base import Many, Section


class Split(Section):
    """The settings that decide the folds."""

    split: Literal["word-disjoint", "kfold"] = "word-disjoint"
    """`word-disjoint` tests each stimulus after training on those that share no word with it."""
    folds: int = Field(10, ge=2)
    """The number of folds of `kfold`."""
    group: str | None = "group"
    """The stimuli column whose groups (passages, runs) are held out whole; `null` for none."""
    shared_words: Many[str] = Field(["the"])
    """Words that `word-disjoint` lets the training and test stimuli share."""

    @model_validator(mode="after")
    def _validate_folds(self) -> Self:
        if self.split != "kfold" and self.differs_from_default("folds"):
            raise ValueError("'folds' has no effect without 'split: kfold'.")
        return self

    def get_split_settings(self) -> Split:
        """Return only the fields of `Split`."""
        return self.extract_section(Split)
