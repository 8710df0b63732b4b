"""Resolve the entries of the `words` setting to stimuli and vocabulary words."""

from collections.abc import Sequence
from dataclasses import dataclass

from lexicortex.errors import InputError, format_suggestion
from lexicortex.sheets.stimuli import Stimuli
from lexicortex.text import find_tokens, split_lowercase_words

DEFAULT_ENTRY_COUNT = 3


@dataclass(frozen=True)
class WordQuery:
    """One entry of `words`."""

    name: str
    word: str | None
    """The key for word vectors: the entry or its stimulus's text, if that is one word."""
    row: int | None
    """The index of its stimulus or, for any other word, of the first stimulus that contains it."""
    is_stimulus: bool
    """Whether the entry is a stimulus's id or text."""


def resolve_words(
    entries: Sequence[str] | None, ids: Sequence[str], texts: Sequence[str]
) -> list[WordQuery]:
    """Match each of the `entries` to one of the stimulus `ids`, else `texts`, else a word."""
    tokenized_texts, queries = [split_lowercase_words(text) for text in texts], []
    for entry in dict.fromkeys(ids[:DEFAULT_ENTRY_COUNT] if entries is None else entries):
        entry_words = split_lowercase_words(entry)
        if entry in ids or entry_words in tokenized_texts:
            row = ids.index(entry) if entry in ids else tokenized_texts.index(entry_words)
            tokens = find_tokens(texts[row])
            queries.append(WordQuery(entry, tokens[0] if len(tokens) == 1 else None, row, True))
        elif len(tokens := find_tokens(entry)) == 1:
            rows = (row for row, words in enumerate(tokenized_texts) if entry_words[0] in words)
            queries.append(WordQuery(entry, tokens[0], next(rows, None), False))
        else:
            raise InputError(
                f"'words' has {entry!r}, which is neither a stimulus nor one word. "
                f"{format_suggestion(entry, [*ids, *texts])}"
            )
    return queries


def select_stimuli(entries: Sequence[str] | None, stimuli: Stimuli) -> dict[str, str]:
    """Return the text of each stimulus that `entries` resolve to, by stimulus id."""
    rows = (query.row for query in resolve_words(entries, stimuli.ids, stimuli.texts))
    return {stimuli.ids[row]: stimuli.texts[row] for row in rows if row is not None}
