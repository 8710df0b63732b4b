"""`lexicortex roles`: propose the `roles` column of a stimuli sheet."""

import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lexicortex.errors import InputError, format_list

if TYPE_CHECKING:
    from spacy.language import Language

    from lexicortex.sheets.sheet import Sheet


def roles(
    stimuli: Annotated[Path, typer.Argument(help="The stimuli sheet, in English.")],
    out: Annotated[Path, typer.Argument(help="The new .tsv file: the sheet with its roles.")],
    parser: Annotated[
        str, typer.Option(help="The name or directory of an English spaCy model.")
    ] = "en_core_web_md",
) -> None:
    """Propose each stimulus's grammatical roles with a dependency parser, for you to review."""
    from lexicortex.features.role_proposals import propose_roles
    from lexicortex.sheets.sheet import read_sheet
    from lexicortex.sheets.writing import check_new_sheet_path
    from lexicortex.text import normalize_text

    check_new_sheet_path(out)
    sheet = read_sheet(stimuli, ["stimulus", "text"])
    cells = list(sheet.columns.get("roles", [""] * len(sheet.rows)))
    empty_indices = [index for index, cell in enumerate(cells) if not cell]
    texts = (
        " ".join(normalize_text(sheet.columns["text"][index]).split()) for index in empty_indices
    )
    for index, parse in zip(empty_indices, _load_parser(parser).pipe(texts), strict=True):
        cells[index] = propose_roles(parse)
    _write_roles(out, sheet, cells)
    proposals = {sheet.columns["stimulus"][index]: cells[index] for index in empty_indices}
    typer.echo(f"Wrote {out}. {_format_summary(proposals)}")


def _load_parser(parser: str) -> Language:
    try:
        import spacy
    except ModuleNotFoundError:
        raise InputError(
            "Proposing roles needs spaCy, the 'roles' extra. Run: pip install 'spacy>=3.8' && "
            f"python -m spacy download {parser}"
        ) from None
    try:
        language = spacy.load(parser, exclude=["ner"])
    except OSError:
        raise InputError(
            f"spaCy has no model {parser!r}. Run: python -m spacy download {parser}"
        ) from None
    if language.lang != "en" or not language.has_pipe("parser"):
        raise InputError(f"{parser} is not an English model with a parser, such as en_core_web_md.")
    return language


def _write_roles(out: Path, sheet: Sheet, cells: list[str]) -> None:
    from lexicortex.sheets.writing import write_sheet

    columns = ([name, *values] for name, values in {**sheet.columns, "roles": cells}.items())
    header, *rows = (
        [re.sub(r"[\t\r\n]+", " ", cell) for cell in row] for row in zip(*columns, strict=True)
    )
    try:
        write_sheet(out, header, rows)
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}.") from None


def _format_summary(proposals: dict[str, str]) -> str:
    from lexicortex.features.roles import PHRASE_PATTERN, ROLES

    stimulus_roles = {
        name: {role for role, _ in PHRASE_PATTERN.findall(cell)} for name, cell in proposals.items()
    }
    counts = Counter(role for values in stimulus_roles.values() for role in values)
    lines = [
        f"The roles of {len(proposals)} stimuli are model-labelled: review them before use.",
        "Stimuli with each role: " + ", ".join(f"{role} {counts[role]}" for role in ROLES),
    ]
    if incomplete_ids := [
        name
        for name, values in stimulus_roles.items()
        if "S" not in values or not values & {"V", "COP"}
    ]:
        lines.append(
            f"Look first at those with no subject or no verb: {format_list(incomplete_ids)}."
        )
    return "\n".join(lines)
