"""Which model kinds can read a story, and the modules that do it.

A story is given as a `Story` with a row for each word, in order of onset. Each module has:

    embed_stimuli(model, stories, context) -> Embedding      a row per word, concatenated
    validate_model(model, stories) -> list[str] | None        as in `features.embedding`
"""

from lexicortex.errors import InputError, format_list
from lexicortex.study.model import Model

STORY_MODULES = {
    "word-rate": "controls",
    "random": "controls",
    "char-stats": "controls",
    "word-overlay": "controls",
    "columns": "columns",
    "bow": "vectors",
    "meta": "vectors",
    "transformer": "transformer",
}


def get_story_module(name: str, model: Model) -> str:
    """Return the name of the module that runs `model` on stories; `name` is for the error."""
    if model.kind not in STORY_MODULES:
        raise InputError(
            f"the model {name!r} is of the kind {model.kind!r}, which describes whole stimuli and "
            f"cannot read a story word by word. List 'models' of the kinds "
            f"{format_list(STORY_MODULES)}. "
            "For values of each occurrence of a word, such as surprisal, add them to the events "
            "and use {kind: columns, columns: […]}. For values that a word has wherever it "
            "occurs, such as ratings, use 'bow' with the table as its 'vectors'."
        )
    return f"lexicortex.features.story.{STORY_MODULES[model.kind]}"
