"""Each model's nearest neighbours of some words, and their cosine similarity to some verbs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import numpy as np
import pandas as pd

from lexicortex.analyses.mlp.words import WordQuery, resolve_words
from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.execution.progress import logger
from lexicortex.features.storage import load_layers
from lexicortex.features.table_rows import list_feature_names
from lexicortex.features.vectors.lookup import collect_spellings, find_vectors
from lexicortex.features.vectors.meta import normalize_rows
from lexicortex.features.vectors.reading import choose_reader
from lexicortex.features.vectors.storage import load_vectors
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.tables import Table

NEIGHBOUR_COUNT = 10
BATCH_SIZE = 4096
NEIGHBOUR_COLUMNS = ["word", "model", "among", "rank", "neighbour", "value"]
VERB_COLUMNS = ["word", "model", "verb", "value"]

type Rows = list[tuple[object, ...]]
type Neighbours = list[tuple[str, float]]


@dataclass(frozen=True)
class ModelSource:
    """The layers of a model to search, and the files with its vocabulary or feature names."""

    references: list[str]
    vectors: Table | None
    meta_embedding: Path | None
    aliases: dict[str, str]
    feature_table: Table | None


def find_nearest_neighbours(
    queries: Mapping[str, Floats],
    vectors: Iterable[tuple[str, Floats]],
    neighbour_count: int = NEIGHBOUR_COUNT,
) -> dict[str, Neighbours]:
    """Return each query's nearest names and their cosines. Ties keep the order of `vectors`.

    Args:
        queries: Vectors (feature_count,) by name. A query's name is excluded, ignoring case.
        vectors: Names and vectors, which are read once, `BATCH_SIZE` at a time.
        neighbour_count: The maximum length of each list.
    """
    neighbours: dict[str, Neighbours] = {name: [] for name in queries}
    if not queries:
        return neighbours
    directions = normalize_rows(np.array(list(queries.values()), np.float64))
    for batch in batched(vectors, BATCH_SIZE, strict=False):
        names, values = zip(*batch, strict=True)
        for query, cosines in zip(
            queries, directions @ normalize_rows(np.array(values)).T, strict=True
        ):
            candidates = dict(neighbours[query])
            threshold = min(candidates.values()) if len(candidates) == neighbour_count else -np.inf
            for index in np.flatnonzero(cosines > threshold).tolist():
                if names[index].casefold() != query.casefold():
                    candidates.setdefault(names[index], float(cosines[index]))
            ranking = sorted(candidates.items(), key=lambda item: -item[1])
            neighbours[query] = ranking[:neighbour_count]
    return neighbours


def build_neighbour_tables(
    sources: Mapping[str, ModelSource],
    feature_paths: Sequence[Path],
    stimuli: Stimuli,
    words: Sequence[str] | None,
    verbs: Sequence[str],
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """Return the table of neighbours, the table of similarities to `verbs`, and notes.

    Args:
        sources: Each model's files, by model name.
        feature_paths: Each model's stimulus features, in the order of `sources`.
        stimuli: The stimuli, which are searched for words that have no vector.
        words: The analysis's `words` setting.
        verbs: The analysis's `verbs` setting.
    """
    queries = resolve_words(words, stimuli.ids, stimuli.texts)
    single_words = {query.name: query.word for query in queries if query.word}
    neighbour_rows: Rows = []
    verb_rows: Rows = []
    notes = []
    for (model, source), path in zip(sources.items(), feature_paths, strict=True):
        remaining_queries = queries
        if single_words and (source.vectors or source.meta_embedding):
            try:
                rows, cosines, missing = _search_vocabulary(model, source, single_words, verbs)
            except InputError as error:  # an invalid row that no stimulus uses
                notes.append(f"The vocabulary of {model} was not searched. {error}")
            else:
                neighbour_rows += rows
                verb_rows += cosines
                notes += [f"{model} has no vector for {format_list(missing)}."] * bool(missing)
                matched_names = {row[0] for row in rows}
                remaining_queries = [query for query in queries if query.name not in matched_names]
        neighbour_rows += _search_features(source, path, stimuli, remaining_queries)
    neighbour_table = pd.DataFrame(neighbour_rows, columns=NEIGHBOUR_COLUMNS)
    return neighbour_table, pd.DataFrame(verb_rows, columns=VERB_COLUMNS), notes


def _search_vocabulary(
    model: str, source: ModelSource, words: Mapping[str, str], verbs: Sequence[str]
) -> tuple[Rows, Rows, list[str]]:
    """Return the rows of both tables, and the words and verbs that have no vector."""
    required_words = [*words.values(), *verbs]
    vectors: Mapping[str, Floats]
    iterate_vectors: Callable[[], Iterable[tuple[str, Floats]]]
    if source.vectors:
        logger.info("Searching %s", source.vectors.file)
        reader = choose_reader(source.vectors)
        vectors = reader.read(collect_spellings([*required_words, *source.aliases.values()]))
        iterate_vectors = reader.vectors
    else:
        assert source.meta_embedding
        vectors = load_vectors(source.meta_embedding)
        iterate_vectors = vectors.items
    word_vectors = find_vectors(required_words, vectors, source.aliases)
    words = {name: word for name, word in words.items() if word in word_vectors}
    # A word is queried by its alias, which excludes the alias from its neighbours.
    spellings = {word: source.aliases.get(word, word) for word in words.values()}
    queries = {spelling: word_vectors[word] for word, spelling in spellings.items()}
    neighbours = find_nearest_neighbours(queries, iterate_vectors())
    neighbour_rows = [
        row
        for name, word in words.items()
        for row in _build_rows(name, model, "vocabulary", neighbours[spellings[word]])
    ]
    verb_rows: Rows = [
        (
            name,
            model,
            verb,
            float(normalize_rows(word_vectors[word]) @ normalize_rows(word_vectors[verb])),
        )
        for name, word in words.items()
        for verb in dict.fromkeys(verbs)
        if verb in word_vectors
    ]
    missing_words = [word for word in dict.fromkeys(required_words) if word not in word_vectors]
    return neighbour_rows, verb_rows, missing_words


def _search_features(
    source: ModelSource, feature_path: Path, stimuli: Stimuli, queries: Sequence[WordQuery]
) -> Rows:
    """Return the nearest stimuli and, if a table's column names are words, its largest features."""
    indices = {q.name: q.row for q in queries if q.is_stimulus and q.row is not None}
    names = list_feature_names(source.feature_table) if source.feature_table else []
    has_word_names = bool(names) and not any(map(str.isdigit, "".join(names)))
    rows: Rows = []
    for layer, values in load_layers(feature_path, source.references) if indices else ():
        vectors = {stimuli.texts[index]: values[index] for index in indices.values()}
        neighbours = find_nearest_neighbours(vectors, zip(stimuli.texts, values, strict=True))
        for name, index in indices.items():
            if has_word_names:
                columns = np.argsort(-values[index], kind="stable")[:NEIGHBOUR_COUNT].tolist()
                largest = [(names[column], values[index, column]) for column in columns]
                rows += _build_rows(name, layer, "features", largest)
            rows += _build_rows(name, layer, "stimuli", neighbours[stimuli.texts[index]])
    return rows


def _build_rows(word: str, model: str, search_space: str, neighbours: Neighbours) -> Rows:
    return [(word, model, search_space, rank, *pair) for rank, pair in enumerate(neighbours, 1)]
