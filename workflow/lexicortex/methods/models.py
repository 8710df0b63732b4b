"""How the models turned the stimuli into features."""

from collections.abc import Mapping

from lexicortex.methods.references import ANDERSON, select_cited_references
from lexicortex.study.infersent import InferSentModel
from lexicortex.study.model import Model
from lexicortex.study.network_models import TransformerModel
from lexicortex.study.word_models import (
    Composition,
    LookupModel,
    MetaModel,
    VectorModel,
)

CONNEAU = (
    "Conneau A, Kiela D, Schwenk H, Barrault L, Bordes A (2017). Supervised learning of universal "
    "sentence representations from natural language inference data. EMNLP, 670–680."
)
PETERS = (
    "Peters ME, Neumann M, Iyyer M, Gardner M, Clark C, Lee K, Zettlemoyer L (2018). Deep "
    "contextualized word representations. NAACL-HLT, 2227–2237."
)
WOLF = (
    "Wolf T, Debut L, Sanh V, et al. (2020). Transformers: state-of-the-art natural language "
    "processing. EMNLP System Demonstrations, 38–45."
)

DESCRIPTION_TEMPLATES = {
    "table": "a table of features ({model.file.name})",
    "columns": "the values of the columns {model.columns}",
    "random": "the mean of a random vector of {model.dimensions:,} dimensions for each word",
    "bow": "the mean of the word vectors",
    "meta": "the mean of word vectors joined and reduced to {model.dimensions} dimensions by SVD",
    "seq": "the word vectors concatenated in order (Anderson et al. 2021)",
    "gramm": "the mean word vector of each of six grammatical roles (Anderson et al. 2021)",
    "grammar": "the presence of each of six grammatical roles (Anderson et al. 2021)",
    "char-stats": "the number of words and five statistics of their lengths (Anderson et al. 2021)",
    "word-overlay": "the number of words that reach each letter position (Anderson et al. 2021)",
    "word-rate": "the number of words",
    "infersent": "an InferSent encoder, version {model.version} (Conneau et al. 2017)",
    "elmo": (
        "the layers of ELMo (Peters et al. 2018; {model.weights.name}), averaged over the words"
    ),
    "transformer": "the hidden layers of {model.model}, run with Transformers (Wolf et al. 2020)",
}
"""By kind. A kind that is not here is described by the first line of its docstring."""
POOLING_DESCRIPTIONS = {
    "mean": "averaged over the stimulus's tokens",
    "cls": "at the classification token",
    "last": "at the stimulus's last token",
}


def describe_models(models: Mapping[str, Model]) -> tuple[str, list[str]]:
    """Return the paragraph on `models`, which are keyed by name, and its references."""
    text = " ".join(f"“{name}” was {_describe_model(model)}." for name, model in models.items())
    return text, select_cited_references(text, ANDERSON, CONNEAU, PETERS, WOLF)


def _describe_model(model: Model) -> str:
    summary = (model.__doc__ or model.kind).splitlines()[0].rstrip(".")
    description = DESCRIPTION_TEMPLATES.get(model.kind, "").format(model=model)
    parts = [description or summary[0].lower() + summary[1:]]
    if isinstance(model, VectorModel):
        parts.append(f"from {model.vectors.file.name}")
    if isinstance(model, MetaModel):
        parts.append(f"from {' and '.join(source.file.name for source in model.vectors)}")
    if isinstance(model, Composition) and model.words == "content":
        parts.append("for content words only")
    if isinstance(model, LookupModel) and model.unknown == "skip":
        parts.append("leaving out words that have no vector")
    if isinstance(model, InferSentModel) and model.weights:
        parts.append(f"with the weights of {model.weights.name}")
    if isinstance(model, InferSentModel) and model.train:
        parts.append(f"trained on {model.train.train.name} for up to {model.train.epochs} epochs")
    if isinstance(model, TransformerModel):
        parts += _describe_transformer(model)
    return ", ".join([*parts, *filter(None, [model.label])])


def _describe_transformer(model: TransformerModel) -> list[str]:
    parts = []
    if model.layers:
        parts.append(f"keeping {', '.join(f'L{layer}' for layer in model.layers)}")
    if model.leading_space:
        parts.append("with the first word tokenised as in running text")
    if model.lead_token:
        parts.append("after an unpooled start token if the network is causal")
    parts.append(POOLING_DESCRIPTIONS[model.pooling])
    if model.context:
        parts.append(f"read after what precedes it in its “{model.context}”")
    return parts
