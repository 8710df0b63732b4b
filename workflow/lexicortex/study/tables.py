"""Settings that say how to read a table of numbers."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from lexicortex.study.base import Download, File, Many, Section, Simulated


class Table(Section):
    """A table of numbers. By default its first column is the id and the others are features."""

    file: File
    """The table, as TSV, CSV or a workbook."""
    id: str | None = None
    """The column that holds the ids or the words. Default: the first."""
    columns: Annotated[Many[str], Field(min_length=1)] | None = None
    """The features: names, or ranges such as `Vision:Arousal`. Default: all but the id."""
    duplicates: Literal["error", "mean"] = "error"
    """What to do where an id has several rows."""
    empty: float | None = None
    """The number that an empty cell stands for. Without it, an empty cell is an error."""


def is_table_form(value: Any) -> bool:
    """Whether a setting is `{file, id, …}`, as opposed to a path or a download."""
    return isinstance(value, dict) and not value.keys().isdisjoint(Table.model_fields)


def _convert_to_table(value: Any) -> Any:
    return value if isinstance(value, Table) or is_table_form(value) else {"file": value}


VectorSource = Annotated[
    Table,
    BeforeValidator(_convert_to_table, json_schema_input_type=str | Download | Simulated | Table),
]
"""A word-vector file or a table of words. Once validated, either is a `Table`."""
