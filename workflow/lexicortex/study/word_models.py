"""Settings of the models that read tables, word vectors or the text alone."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from lexicortex.study.base import Many
from lexicortex.study.model import Model
from lexicortex.study.tables import Table, VectorSource, is_table_form


class TableModel(Table, Model):
    """Ready features, joined by stimulus id."""

    module = "lexicortex.features.table"
    kind: Literal["table"]

    @model_validator(mode="before")
    @classmethod
    def _flatten_table_keys(cls, value: Any) -> Any:
        """The table's keys may stand inside `file`, as they do inside `vectors`."""
        if not (isinstance(value, dict) and is_table_form(value.get("file"))):
            return value
        outer_keys = {key: item for key, item in value.items() if key != "file"}
        if duplicate_keys := sorted(outer_keys.keys() & value["file"].keys()):
            raise ValueError(f"{duplicate_keys[0]!r} is given both inside 'file' and beside it.")
        return outer_keys | value["file"]


class ColumnsModel(Model):
    """Numeric columns of the stimuli sheet or, in a story, of the events."""

    module = "lexicortex.features.columns"
    kind: Literal["columns"]
    columns: Annotated[Many[str], Field(min_length=1)]
    """The columns' names. In a story, each occurrence of a word has its own values."""
    empty: float | None = None
    """The number that an empty cell stands for. Without it, an empty cell is an error."""


class LayersModel(Model):
    """The layers of a network that was run elsewhere, as a table each."""

    module = "lexicortex.features.table"
    layered = True
    kind: Literal["layers"]
    files: list[VectorSource] = Field(min_length=1)
    """The tables, joined by stimulus id. They become `NAME.L1`, `NAME.L2` and so on."""


class RandomModel(Model):
    """Seeded random word vectors, averaged over each stimulus: a control."""

    module = "lexicortex.features.controls"
    kind: Literal["random"]
    dimensions: int = Field(300, ge=1, le=100_000)
    """The length of each word's vector."""

    @property
    def is_seeded(self) -> bool:
        return True


class LookupModel(Model):
    """A model that looks each word up in word vectors."""

    unknown: Literal["error", "skip"] = "error"
    """What to do about a word with no vector: stop, or leave it out and report it."""
    aliases: dict[str, str] = Field({})
    """Words to look up under another spelling, such as `listened: listened (to)`."""

    @property
    def origin(self) -> str:
        """The description of its vectors in error messages."""
        raise NotImplementedError


class VectorModel(LookupModel):
    """A model on one file of word vectors."""

    vectors: VectorSource
    """A GloVe, word2vec or fastText file, or a table with a word in each row."""

    @property
    def origin(self) -> str:
        return str(self.vectors.file)


class Composition(LookupModel):
    """A model that averages or concatenates the vectors of a stimulus's words."""

    words: Literal["all", "content"] = "all"
    """Whether to use all words, or to leave out the function words."""
    function_words: list[str] | None = None
    """The words that `words: content` leaves out. Default: those of English."""

    @model_validator(mode="after")
    def _check_function_words_are_used(self) -> Self:
        if self.function_words is not None and self.words == "all":
            raise ValueError("'function_words' are left out only with 'words: content'. Add that.")
        return self


class ComposedModel(Composition, VectorModel):
    """A composition of one file's vectors."""

    module = "lexicortex.features.composed"


class MetaModel(Composition):
    """The mean of the words' meta-embeddings: several files' vectors, joined and reduced by SVD."""

    module = "lexicortex.features.meta"
    kind: Literal["meta"]
    vectors: list[VectorSource] = Field(min_length=2)
    """Two or more files of word vectors. The SVD is fitted on all the words that they share."""
    dimensions: int = Field(200, ge=1)
    """How many singular vectors to keep."""

    @property
    def origin(self) -> str:
        return (
            f"the shared vocabulary of {' and '.join(str(source.file) for source in self.vectors)}"
        )


class BowModel(ComposedModel):
    """The mean of the word vectors."""

    kind: Literal["bow"]


class SeqModel(ComposedModel):
    """The word vectors end to end, with as many slots as the longest stimulus has words."""

    kind: Literal["seq"]


class GrammModel(ComposedModel):
    """A slot for each of six grammatical roles, with the mean vector of its words."""

    kind: Literal["gramm"]
    words: Literal["all", "content"] = "content"
    """Whether to use all words, or to leave out the function words."""


class GrammarModel(Model):
    """Which of six grammatical roles the stimulus has: a control."""

    module = "lexicortex.features.controls"
    kind: Literal["grammar"]


class CharStatsModel(Model):
    """The number of words and five statistics of their lengths: a control."""

    module = "lexicortex.features.controls"
    kind: Literal["char-stats"]


class WordOverlayModel(Model):
    """How many words have a letter at each position: a control."""

    module = "lexicortex.features.controls"
    kind: Literal["word-overlay"]


class WordRateModel(Model):
    """The number of words in a stimulus, or in each stretch of a story: a control."""

    module = "lexicortex.features.controls"
    kind: Literal["word-rate"]


WordModel = (
    TableModel
    | ColumnsModel
    | LayersModel
    | RandomModel
    | BowModel
    | MetaModel
    | SeqModel
    | GrammModel
    | GrammarModel
    | CharStatsModel
    | WordOverlayModel
    | WordRateModel
)
