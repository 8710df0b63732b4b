"""Looks up the stimuli's words in word vectors, and reports the unknown ones."""

from collections.abc import Container, Iterable, Mapping, Sequence

from lexicortex.arrays import Floats
from lexicortex.errors import InputError, format_list
from lexicortex.features.vectors.reading import choose_reader, read_vectors
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.study.tables import Table
from lexicortex.study.word_models import LookupModel, VectorModel
from lexicortex.text import ELIDED_WORD, normalize_text, split_token

MAX_VALIDATION_BYTES = 5_000_000
"""The maximum size of a file that validation reads completely."""


def list_spellings(word: str) -> list[str]:
    """Return the forms under which to look `word` up, in order of precedence."""
    forms = [word, word.lower(), word.capitalize(), word.upper()]
    if ELIDED_WORD.fullmatch(word):
        forms.append(word[:-1].lower())
    return [variant for form in forms for variant in (form, form.replace("'", "’"))]


def collect_spellings(words: Iterable[str]) -> set[str]:
    """Return the spellings of each of `words`, and of the parts that it may be split into."""
    tokens = set(map(normalize_text, words))
    return {
        form for word in tokens.union(*map(split_token, tokens)) for form in list_spellings(word)
    }


def split_unknown_tokens(
    tokens: Iterable[str], vocabulary: Container[str], aliases: Container[str]
) -> list[str]:
    """Split `tokens` into words, except those with an entry in `vocabulary` or `aliases`."""
    words = []
    for token in tokens:
        parts = split_token(token)
        is_whole = len(parts) == 1 or any(
            form in vocabulary or form in aliases for form in list_spellings(token)
        )
        words += [token] if is_whole else parts
    return words


def find_vectors(
    words: Iterable[str], vectors: Mapping[str, Floats], aliases: Mapping[str, str]
) -> dict[str, Floats]:
    """Return the vector of each of `words` that has one. An alias replaces its word."""
    aliases = {normalize_text(word): normalize_text(alias) for word, alias in aliases.items()}
    word_vectors = {}
    for word in sorted(set(words)):
        forms = list_spellings(
            next((aliases[form] for form in list_spellings(word) if form in aliases), word)
        )
        if matching_forms := [form for form in forms if form in vectors]:
            word_vectors[word] = vectors[matching_forms[0]]
    return word_vectors


def look_up_words(
    model: LookupModel,
    vectors: Mapping[str, Floats],
    stimuli: Stimuli,
    texts: Sequence[Sequence[str]],
) -> tuple[dict[str, Floats], list[str]]:
    """Return the vector of each known word in `texts`, and notes on the skipped words.

    Args:
        model: Gives the aliases, and whether an unknown word is an error.
        vectors: The vectors by spelling.
        stimuli: The sheet that error messages refer to.
        texts: The words that the model reads in each stimulus.
    """
    origin = model.origin
    if unknown_aliases := [
        alias
        for alias in model.aliases.values()
        if vectors.keys().isdisjoint(collect_spellings([alias]))
    ]:
        raise InputError(
            f"{origin}: there is no vector for these aliases: {format_list(unknown_aliases)}."
        )
    vocabulary = {word for text in texts for word in text}
    word_vectors = find_vectors(vocabulary, vectors, model.aliases)
    unknown_words = sorted(vocabulary - word_vectors.keys())
    if unknown_words and not word_vectors:
        raise InputError(
            f"{origin}: there is a vector for none of the words: {format_list(unknown_words)}. "
            "If it is a table whose first column is not the word, give it as "
            "{file: …, id: …, columns: …}."
        )
    if unknown_words and model.unknown == "error":
        raise InputError(
            f"{origin}: there is no vector for these words of {stimuli.path}: "
            f"{format_list(unknown_words, 50)}. "
            "Correct them, give the model 'aliases' for them, or set 'unknown: skip'."
        )
    if empty_indices := [
        index for index, text in enumerate(texts) if word_vectors.keys().isdisjoint(text)
    ]:
        raise stimuli.error(
            empty_indices[0],
            f"{origin} has a vector for no word that the model reads in "
            f"{stimuli.texts[empty_indices[0]]!r}. Give 'aliases', or remove these stimuli: "
            f"{format_list(stimuli.ids[index] for index in empty_indices)}.",
        )
    if not unknown_words:
        return word_vectors, []
    skipped_count = sum(word not in word_vectors for text in texts for word in text)
    return word_vectors, [
        f"Skipped {skipped_count} of {sum(map(len, texts))} words, which have no vector: "
        f"{format_list(unknown_words, len(unknown_words))}."
    ]


def read_small_vector_file(model: VectorModel, words: Iterable[str]) -> dict[str, Floats] | None:
    """Return the vectors of `words`, or None for a large file, after validating its format."""
    reader = choose_reader(model.vectors)
    if model.vectors.file.stat().st_size > MAX_VALIDATION_BYTES:
        return None
    return reader.read(collect_spellings([*words, *model.aliases.values()]))


def read_word_vectors(source: Table, words: Sequence[str]) -> dict[str, Floats]:
    """Return the vectors of those `words` that `source` has in any spelling; at least one."""
    if not (vectors := find_vectors(words, read_vectors(source, collect_spellings(words)), {})):
        raise InputError(
            f"{source.file}: there is a vector for none of the words: {format_list(words)}."
        )
    return vectors
