"""Splits text into words, and joins words into text."""

import unicodedata
from collections.abc import Sequence
from itertools import pairwise

import regex

CLITIC = regex.compile(r"(?i:'(?:s|ll|re|ve|d|m|t)|n't)")
"""An English clitic, which aligners and treebanks write as a word of its own."""
ELIDED_WORD = regex.compile(
    r"(?:[cdjlmnst]|(?:jus|lors|puis|quoi)?qu|(?:a|da|de|ne|su|que)ll|un|quest)'", regex.IGNORECASE
)
"""A French, Italian or Catalan word that has lost its vowel before the next word."""
# Apostrophes and hyphens inside a word, and points and commas inside a number, belong to it.
WORD = regex.compile(
    rf"(?<!\S){CLITIC.pattern}(?![\w'-])|(?<!\S)(?i:{ELIDED_WORD.pattern})(?!\S)"
    r"|[\p{L}\p{M}\p{N}]+(?:(?:['-]|(?<=\d)[.,](?=\d))[\p{L}\p{M}\p{N}]+)*"
)
ELISION = regex.compile(rf"{ELIDED_WORD.pattern}(?=[aeiouyhàâæéèêëíìîïóòôœúùû])", regex.IGNORECASE)
CLOSING_PUNCTUATION = regex.compile(r"[.,;:!?…)\]]+")
CJK = r"\p{Han}\p{Hiragana}\p{Katakana}\u30fc\u3001\u3002\uff01\uff0c\uff1a\uff1b\uff1f"
"""The letters and punctuation of Chinese and Japanese, as the content of a character class."""
WORD_SEPARATOR = regex.compile(rf"\u200b|(?<=[{CJK}]) (?=[{CJK}])")
UNSPACED = regex.compile(rf"[{CJK}\p{{Line_Break=SA}}]")
"""A character of a script without spaces: Chinese, Japanese, Thai, Lao, Khmer or Burmese."""
UNSEGMENTED_WORD = regex.compile(
    r"[[\p{Line_Break=SA}\p{Javanese}\p{Balinese}\p{Batak}\p{Buginese}\p{Kawi}\p{Yi}\p{Tangut}"
    r"\p{Nushu}\p{Bopomofo}]&&[\p{L}\p{M}]--[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]]+",
    regex.V1,
)
"""Consecutive letters of a script without spaces for which ICU has no dictionary."""
PUNCTUATION_TRANSLATION = str.maketrans({"’": "'", "\u2010": "-", "\u2011": "-", "\u00ad": None})


def normalize_text(text: str) -> str:
    """Compose accents and use plain apostrophes and hyphens, so that equal words compare equal."""
    return unicodedata.normalize("NFC", text).translate(PUNCTUATION_TRANSLATION)


def split_words(text: str) -> list[str]:
    """Return the words of `text`, in order, with their case and without punctuation."""
    return [word for token in find_tokens(text) for word in split_token(token)]


def find_tokens(text: str) -> list[str]:
    """Return the tokens between the spaces and punctuation of `text`: one word or more each."""
    return WORD.findall(normalize_text(text))


def split_token(token: str) -> list[str]:
    """Return the words of `token`: `l'eau` gives `l'` and `eau`; ICU segments unspaced scripts."""
    if token.isascii() and "'" not in token:
        return [token]
    if UNSPACED.search(token):
        from icu4py.breakers import WordBreaker

        return [word for word in WordBreaker(token, "und") if WORD.search(word)]
    if elision := ELISION.match(token):
        return [elision[0], *split_token(token[elision.end() :])]
    return [token]


def split_lowercase_words(text: str) -> list[str]:
    """Return the words of `text` in lower case, or `[text]` if it has none, such as `+++`."""
    return [word.lower() for word in split_words(text)] or [text]


def needs_space(previous: str, text: str) -> bool:
    """Return whether running text has a space between `previous` and `text`.

    There is none before a clitic or closing punctuation, after an elided word, or between words
    of a script without spaces. An empty `previous` stands for any word of the script of `text`.
    """
    if CLITIC.fullmatch(text.strip('.,;:!?"')) or CLOSING_PUNCTUATION.fullmatch(text):
        return False
    if ELIDED_WORD.fullmatch(previous):
        return False
    return not (UNSPACED.match(text) and UNSPACED.match(previous[-1:] or text))


def join_texts(texts: Sequence[str]) -> str:
    """Join normalised words or sentences as running text: `it`, `'s`, `late` give `it's late`."""
    rest = (" " * needs_space(previous, text) + text for previous, text in pairwise(texts))
    return "".join([*texts[:1], *rest])


def remove_word_separators(text: str) -> str:
    """Remove zero-width spaces, and the spaces that segment Chinese or Japanese into words."""
    return WORD_SEPARATOR.sub("", text)
