"""Entailment pairs from the files of SNLI (`.jsonl` or `.txt`) or SICK."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from lexicortex.errors import InputError, format_list
from lexicortex.io.archives import open_decompressed

LABELS = ("entailment", "neutral", "contradiction")
NO_CONSENSUS = "-"
FIELD_NAMES = (
    ("sentence1", "sentence2", "gold_label"),
    ("sentence_A", "sentence_B", "entailment_judgment"),
    ("sentence_A", "sentence_B", "entailment_label"),
)


class Pair(NamedTuple):
    premise: str
    hypothesis: str
    label: int
    """An index into `LABELS`."""


def read_pairs(path: Path) -> Iterator[Pair]:
    """Yield the labelled pairs, except those on which SNLI's annotators did not agree."""
    has_pairs = False
    for row_number, record in _iter_records(path):
        names = next((names for names in FIELD_NAMES if record.keys() >= set(names)), None)
        if names is None:
            raise InputError(
                f"{path}, row {row_number}: expected the fields of SNLI "
                f"({format_list(FIELD_NAMES[0])}) or of SICK "
                f"({format_list(FIELD_NAMES[1])}), as JSON lines or separated by tabs."
            )
        premise, hypothesis, label = (str(record[name]).strip() for name in names)
        if label.lower() in LABELS:
            has_pairs = True
            yield Pair(premise, hypothesis, LABELS.index(label.lower()))
        elif label != NO_CONSENSUS:
            raise InputError(
                f"{path}, row {row_number}: the label {label!r} is not {format_list(LABELS)}."
            )
    if not has_pairs:
        raise InputError(f"{path}: there are no labelled sentence pairs in this file.")


def _iter_records(path: Path) -> Iterator[tuple[int, dict[str, object]]]:
    """SNLI's tabbed files have unpaired quotation marks, so a CSV reader would merge rows."""
    header: list[str] = []
    with open_decompressed(path) as file:
        for row_number, encoded_line in enumerate(file, 1):
            try:
                line = encoded_line.decode("utf-8-sig").rstrip("\r\n")
                if not line.strip():
                    continue
                if header:
                    yield row_number, dict(zip(header, line.split("\t"), strict=False))
                elif line.startswith("{"):
                    yield row_number, json.loads(line)
                else:
                    header = [name.strip() for name in line.split("\t")]
            except UnicodeDecodeError, json.JSONDecodeError:
                raise InputError(
                    f"{path}, row {row_number}: this row is truncated, or is not UTF-8 text."
                ) from None
