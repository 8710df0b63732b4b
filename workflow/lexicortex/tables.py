"""Writes and reads result tables."""

from pathlib import Path

import pandas as pd

from lexicortex.constants import FORMULA_PATTERN
from lexicortex.io.files import write_atomically

DEFAULT_NUMERIC_COLUMNS = (
    *("score", "chance", "p", "q", "n", "n_stimuli", "effect", "statistic", "penalty", "sd"),
    *("ci_low", "ci_high", "ceiling"),
)


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a TSV (gzipped if so named) at 9 significant digits. NaN is an empty cell.

    A leading apostrophe keeps text that starts like a formula from being run.
    """
    table = table.copy()
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].replace(f"^(?={FORMULA_PATTERN})", "'", regex=True)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        gzip_options = {"method": "gzip", "mtime": 0, "filename": "", "compresslevel": 3}
        table.to_csv(
            file,
            sep="\t",
            index=False,
            float_format="%.9g",
            lineterminator="\n",
            compression=gzip_options if path.suffix == ".gz" else None,
        )


def read_table(path: Path, numbers: tuple[str, ...] = DEFAULT_NUMERIC_COLUMNS) -> pd.DataFrame:
    """Read what `write_table` wrote. Every column outside `numbers` stays text."""
    table = pd.read_csv(path, sep="\t", dtype=str, keep_default_na=False)
    for column in table:
        if column in numbers:
            table[column] = pd.to_numeric(table[column])
        else:
            table[column] = table[column].str.replace(f"^'(?={FORMULA_PATTERN})", "", regex=True)
    return table
