"""Reads word events from a TextGrid in Praat's full, short or chronological text format.

In all three, only quoted strings, free-standing numbers and flags carry data. Labels such as `xmin
=` and `item [1]:`, and anything after `!` on a line, are comments.
"""

import codecs
import re
from bisect import bisect_right
from collections import deque
from math import isfinite
from pathlib import Path
from typing import NamedTuple

from lexicortex.errors import InputError, check_exists, format_list
from lexicortex.sheets.cells import normalize_id
from lexicortex.sheets.sheet import Sheet
from lexicortex.sheets.transcript import PAUSE_MARK

TOKEN = re.compile(
    r'"(?P<string>(?:[^"]|"")*+)"(?![^\s!])'
    r"|(?P<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)(?![^\s!])"
    r"|<(?P<flag>exists|absent)>"
    r'|(?P<invalid>["\d+-]\S*)'
    r"|!.*|\[[^\]\n]*\]|[^\s=]+"
)
CHRONOLOGICAL_HEADER = "Praat chronological TextGrid text file"


class Interval(NamedTuple):
    start: float
    end: float
    label: str


class Tier(NamedTuple):
    name: str
    has_intervals: bool
    intervals: list[Interval]


class TokenStream:
    """The data tokens of a file, in order."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self._tokens = deque(match for match in TOKEN.finditer(text) if match.lastgroup)
        self._match: re.Match[str] | None = None

    def peek_type(self) -> str | None:
        """Return the next token's group name in `TOKEN`, or None at the end of the file."""
        return self._tokens[0].lastgroup if self._tokens else None

    def read(self, token_type: str | None) -> str:
        """Return the next token, which must be of `token_type`. None means the end of the file."""
        actual_type = self.peek_type()
        self._match = self._tokens.popleft() if self._tokens else None
        if actual_type != token_type:
            expected = f"a {token_type}" if token_type else "the end of the file"
            actual = repr(self._match[0][:30]) if self._match else "the end of the file"
            raise self.create_error(f"expected {expected}, but found {actual}")
        return self._match[token_type].replace('""', '"') if self._match and token_type else ""

    def read_number(self) -> float:
        if not isfinite(value := float(self.read("number"))):
            raise self.create_error("the number is not finite")
        return value

    def skip_time_domain(self) -> None:
        self.read("number")
        self.read("number")

    def create_error(self, reason: str) -> InputError:
        """Return an error at the line of the last token that was read."""
        line = self._match and self._match.string.count("\n", 0, self._match.start()) + 1
        return InputError(
            f"{self.path}{f', line {line}' if line else ''}: this is not a readable TextGrid: "
            f"{reason}. Correct it, or save it from Praat as a text file."
        )


def read_interval_tiers(path: Path) -> list[Tier]:
    """Return the interval tiers of `path`, with their labelled intervals by start time."""
    stream = TokenStream(path, _read_text(path))
    file_type = stream.read("string")
    if file_type == CHRONOLOGICAL_HEADER:
        tiers = _parse_chronological(stream)
    elif file_type.startswith("ooTextFile") and stream.read("string") == "TextGrid":
        tiers = _parse_by_tier(stream)
    else:
        raise stream.create_error("the header does not name a TextGrid")
    stream.read(None)
    return [tier._replace(intervals=sorted(tier.intervals)) for tier in tiers if tier.has_intervals]


def _read_text(path: Path) -> str:
    """Praat saves non-ASCII text as UTF-16 with a byte-order mark, unless set to UTF-8."""
    check_exists(path)
    with path.open("rb") as file:
        header = file.read(12)
    if header == b"ooBinaryFile":
        raise InputError(f"{path}: this is a binary TextGrid. Save it from Praat as a text file.")
    is_utf16 = header.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF16_LE))
    try:
        return path.read_text("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path}: this is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None


def _parse_by_tier(stream: TokenStream) -> list[Tier]:
    stream.skip_time_domain()
    tier_count = stream.read_number() if stream.read("flag") == "exists" else 0
    tiers: list[Tier] = []
    # A count that is too low, as after an edit by hand, must not hide the entries beyond it.
    while len(tiers) < tier_count or stream.peek_type() == "string":
        tiers.append(tier := _parse_tier_header(stream))
        remaining_count = stream.read_number()
        while remaining_count > 0 or stream.peek_type() == "number":
            _parse_entry(stream, tier)
            remaining_count -= 1
    return tiers


def _parse_chronological(stream: TokenStream) -> list[Tier]:
    stream.skip_time_domain()
    tiers = [_parse_tier_header(stream) for _ in range(int(stream.read_number()))]
    while stream.peek_type():
        if not 1 <= (tier_number := stream.read_number()) <= len(tiers):
            raise stream.create_error(f"there is no tier {tier_number:g}")
        _parse_entry(stream, tiers[int(tier_number) - 1])
    return tiers


def _parse_tier_header(stream: TokenStream) -> Tier:
    if (tier_class := stream.read("string")) not in ("IntervalTier", "TextTier"):
        raise stream.create_error(f"expected 'IntervalTier' or 'TextTier', not {tier_class!r}")
    name = stream.read("string").strip()
    stream.skip_time_domain()
    return Tier(name, tier_class == "IntervalTier", [])


def _parse_entry(stream: TokenStream, tier: Tier) -> None:
    """Read an interval or a point, and append it to `tier` if it has a label."""
    start = stream.read_number()
    end = stream.read_number() if tier.has_intervals else start
    if label := " ".join(stream.read("string").split()):
        if end < start:
            raise stream.create_error(f"{label!r} starts at {start:g} s and ends at {end:g} s")
        tier.intervals.append(Interval(start, end, label))


WORD_TIER = re.compile(r"(.*\W)?(words?|ort(-mau)?)", re.IGNORECASE)
SENTENCE_TIER = re.compile(r"(.*\W)?(sentence|utterance|trial)s?", re.IGNORECASE)
PHONE_TIER = re.compile(r"(.*\W)?(phone|phoneme|segment)s?", re.IGNORECASE)


def read_textgrid(path: Path) -> Sheet:
    """Return the words of `path` as the columns `onset`, `duration`, `word` and `trial_type`.

    A tier of sentences adds `trial`, its interval's number, and `stimulus`, its label.
    """
    tiers = read_interval_tiers(path)
    word_tier = _select_word_tier(path, tiers)
    words = [entry for entry in word_tier.intervals if not PAUSE_MARK.fullmatch(entry.label)]
    if not words:
        raise InputError(f"{path}: the tier {word_tier.name!r} has no words.")
    columns = {
        "onset": [repr(word.start) for word in words],
        "duration": [repr(round(word.end - word.start, 9)) for word in words],
        "word": [normalize_id(word.label) for word in words],
        "trial_type": ["word"] * len(words),
    }
    if sentences := next((t.intervals for t in tiers if SENTENCE_TIER.fullmatch(t.name)), None):
        starts = [sentence.start for sentence in sentences]
        trials = []
        for word in words:
            midpoint = (word.start + word.end) / 2
            trials.append(index := bisect_right(starts, midpoint) - 1)
            if index < 0 or midpoint > sentences[index].end:
                raise InputError(
                    f"{path}: the word {word.label!r} at {word.start:g} s lies in no labelled "
                    "interval of the sentence tier. Extend its sentence, or remove that tier."
                )
        columns["trial"] = [str(index + 1) for index in trials]
        columns["stimulus"] = [normalize_id(sentences[index].label) for index in trials]
    return Sheet(path, list(range(1, len(words) + 1)), columns)


def _select_word_tier(path: Path, tiers: list[Tier]) -> Tier:
    """Return the tier named for words, or the only tier unless it is for phones or sentences."""
    names = [tier.name for tier in tiers]
    candidates = [tier for tier in tiers if WORD_TIER.fullmatch(tier.name)]
    if len(tiers) == 1 and not any(p.fullmatch(names[0]) for p in (PHONE_TIER, SENTENCE_TIER)):
        candidates = tiers
    if len(candidates) != 1:
        raise InputError(
            f"{path}: expected one interval tier named 'words'. It has "
            f"{format_list(names) or 'none'}. Rename the tiers, or merge those of several speakers "
            "into one."
        )
    return candidates[0]
