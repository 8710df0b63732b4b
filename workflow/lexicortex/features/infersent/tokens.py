"""The tokens that InferSent reads: words with their case, clitics, and punctuation."""

from collections.abc import Iterable

import regex

from lexicortex.text import WORD, normalize_text

MARKERS = {1: ("<s>", "</s>"), 2: ("<p>", "</p>")}
"""What each version puts around a sentence."""

TOKEN = regex.compile(rf"{WORD.pattern}|\.\.\.|--|``|''|(?<!\S)'(?:s|re|ve|ll|d|m)\b|\S")
CLITIC = {
    1: regex.compile(r"(.+?)(n't|'(?:s|re|ve|ll|d|m))", regex.IGNORECASE),
    2: regex.compile(r"(.+?)('(?:s|re|ve|ll|d|m))", regex.IGNORECASE),
}
OPENING_QUOTE = regex.compile(r'“|(?<![^\s(\[{<])"')
CLOSING_QUOTE = regex.compile(r'[”"]')


def tokenize_sentence(text: str, version: int, protected_words: Iterable[str] = ()) -> list[str]:
    """Split `text` as the Penn Treebank does, and add the sentence markers of `version`.

    Version 2 does not split `didn't`, and neither version splits the `protected_words`.
    """
    protected_forms = {normalize_text(word).lower() for word in protected_words}
    text = CLOSING_QUOTE.sub(" '' ", OPENING_QUOTE.sub(" `` ", normalize_text(text)))
    sentence_tokens: list[str] = []
    for token in TOKEN.findall(text):
        parts = CLITIC[version].fullmatch(token) if "'" in token else None
        sentence_tokens += (
            parts.groups() if parts and token.lower() not in protected_forms else [token]
        )
    start, end = MARKERS[version]
    return [start, *sentence_tokens, end]


def is_word(token: str) -> bool:
    """Whether a token is a word, as opposed to punctuation, a clitic like `'s` or a marker."""
    return bool(WORD.fullmatch(token)) and token[0] != "'" and token.lower() != "n't"
