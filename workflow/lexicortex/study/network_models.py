"""Settings of the pretrained networks that give several layers."""

from typing import Annotated, Literal

from pydantic import Field, NonNegativeInt

from lexicortex.study.base import File, Many
from lexicortex.study.model import Model, Untrainable


class TransformerModel(Untrainable):
    """The layers of a Hugging Face model: `NAME.L0` (the embeddings) and upward."""

    module = "lexicortex.features.transformer"
    layered = True
    network = True

    kind: Literal["transformer"]
    model: str = Field(min_length=1)
    """A name on the Hugging Face hub, or a folder that `save_pretrained` wrote."""
    revision: str | None = None
    """A branch, tag or commit of a hub model. By default, its main branch."""
    layers: Annotated[Many[NonNegativeInt], Field(min_length=1)] | None = None
    """The numbers of the layers to keep. By default, all."""
    pooling: Literal["mean", "cls", "last"] = "mean"
    """The mean of the stimulus's tokens, the classification token, or its last token."""
    context: str | None = None
    """A stimuli column. Earlier stimuli (by `position`) with the same value are read first."""
    window: int = Field(64, ge=0, le=10_000)
    """In a story, the earlier words read with each word. A causal model reads up to twice that."""
    leading_space: bool = True
    """Tokenise the first word as in running text, after a space. `false` omits the space."""
    lead_token: bool | str = True
    """Start a causal model's input with a token that is not pooled: `true`, `false` or a token."""


class ElmoModel(Model):
    """ELMo's layers `NAME.L1` to `NAME.L3`, averaged over each stimulus's words. Needs conda."""

    module = "lexicortex.features.elmo"
    layered = True

    kind: Literal["elmo"]
    options: File
    """The network's `options.json`."""
    weights: File
    """The network's `weights.hdf5`."""


NetworkModel = TransformerModel | ElmoModel
