"""`meta`: the mean of the words' meta-embeddings, which the job `meta` has fitted."""

from lexicortex.features.composed import assign_slots, compose_features, embed_stimuli
from lexicortex.features.vectors.lookup import MAX_VALIDATION_BYTES
from lexicortex.features.vectors.meta import fit_meta
from lexicortex.features.vectors.reading import choose_reader
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.word_models import MetaModel

__all__ = ["embed_stimuli", "validate_model"]


def validate_model(model: MetaModel, stimuli: Stimuli) -> None:
    assign_slots(model, stimuli)
    for source in model.vectors:
        choose_reader(source)
    if sum(source.file.stat().st_size for source in model.vectors) <= MAX_VALIDATION_BYTES:
        compose_features(model, stimuli, fit_meta(model.vectors, model.dimensions))
