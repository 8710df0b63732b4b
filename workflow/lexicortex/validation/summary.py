"""The lines in which `lexicortex check` shows how it read each input."""

from collections.abc import Iterator, Sequence
from importlib import import_module

from lexicortex.errors import format_list
from lexicortex.features.table_rows import select_columns
from lexicortex.features.vectors.reading import TABLE_SUFFIXES
from lexicortex.recordings.geometry import Geometry
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.sheets.transcript import describe_changes
from lexicortex.study.model import Model
from lexicortex.study.network_models import TransformerModel
from lexicortex.study.tables import Table
from lexicortex.study.word_models import LayersModel
from lexicortex.text import split_words

SAMPLE_COUNT = 3
"""The number of stimuli, columns or channels that a line quotes."""
MAX_TEXT_LENGTH = 60
MAX_TOKEN_COUNT = 10


def describe_stimuli(stimuli: Stimuli) -> Iterator[str]:
    """Yield the stimulus and group counts, and then the first stimuli in the order of their ids."""
    yield f"stimuli: {len(stimuli.ids)}, {describe_groups(stimuli, 'group')}"
    groups = stimuli.columns.get("group", [""] * len(stimuli.ids))
    for index, text in enumerate(stimuli.texts[:SAMPLE_COUNT]):
        excerpt = text[:MAX_TEXT_LENGTH] + "…" * (len(text) > MAX_TEXT_LENGTH)
        group = f", group {groups[index]!r}" if groups[index] else ""
        yield f"  stimulus {stimuli.ids[index]!r}: {excerpt!r}{group}"
    yield f"  words of {stimuli.ids[0]!r}: {_format_tokens(split_words(stimuli.texts[0]))}"
    yield from (f"  {note}" for note in describe_changes(stimuli.columns, "text"))


def describe_story(story: Stimuli) -> str:
    """Count a story's words, and quote the first ones."""
    story_words = [word for text in story.texts for word in split_words(text)]
    return f"{len(story_words)} words in {story.path.name}: {_format_tokens(story_words)}"


def describe_tokens(model: Model, texts: Sequence[str]) -> str:
    """Quote the tokens that a transformer reads for the joined `texts`; empty for other kinds."""
    if not isinstance(model, TransformerModel):
        return ""
    # The model's own check has already imported torch.
    tokens = import_module(model.module).list_tokens(model, texts[:MAX_TOKEN_COUNT])
    return f", first tokens {_format_tokens(tokens)}"


def _format_tokens(tokens: Sequence[str]) -> str:
    return " | ".join(tokens[:MAX_TOKEN_COUNT]) + " …" * (len(tokens) > MAX_TOKEN_COUNT) or "none"


def describe_groups(stimuli: Stimuli, column: str) -> str:
    """Count the groups in `column` (a lower-case name), and the stimuli that have none."""
    labels = [label.casefold() for label in stimuli.columns.get(column, [])]
    if not any(labels):
        return f"no groups (the column {column!r} is {'empty' if labels else 'absent'})"
    ungrouped = f", {labels.count('')} stimuli in none" if "" in labels else ""
    return f"{len(set(labels) - {''})} group(s) in the column {column!r}{ungrouped}"


def describe_model(model: Model) -> str:
    """Name the id column and the first feature columns of the model's table, if it has one."""
    if isinstance(model, Table):
        table: Table = model
    elif isinstance(model, LayersModel):
        table = model.files[0]
    elif isinstance(vectors := getattr(model, "vectors", None), Table) and (
        vectors.file.name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES)
    ):
        table = vectors
    else:
        return ""
    (id_name, *feature_names), _ = select_columns(table)
    id_column = f"the column {id_name!r}" if id_name else "the first column"
    return (
        f", ids in {id_column} of {table.file.name}, "
        f"{len(feature_names)} feature(s): {format_list(feature_names, SAMPLE_COUNT)}"
    )


def describe_channels(geometry: Geometry) -> str:
    """Count the channels in use, and name the first ones if they have names."""
    if geometry.names is None:
        return f"{len(geometry.index)} voxels or channels"
    names = [geometry.names[index] for index in geometry.index]
    return f"{len(names)} channel(s): {format_list(names, SAMPLE_COUNT)}"
