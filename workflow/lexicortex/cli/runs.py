"""`lexicortex runs`: write the runs sheet of an fMRIPrep output directory."""

from pathlib import Path
from typing import Annotated

import typer


def runs(
    fmriprep: Annotated[
        Path, typer.Argument(help="fMRIPrep's output, with its sub-* directories.")
    ],
    out: Annotated[Path, typer.Argument(help="The new .tsv file.")],
    bids: Annotated[
        Path | None,
        typer.Option(help="The BIDS root with the events. By default, the one above."),
    ] = None,
    task: Annotated[str | None, typer.Option(help="The task, if there are several.")] = None,
    space: Annotated[str | None, typer.Option(help="The space, if there are several.")] = None,
    res: Annotated[str | None, typer.Option(help="The resolution, if there are several.")] = None,
    entity: Annotated[
        list[str] | None,
        typer.Option(help="KEY=VALUE: keep only these files, such as cohort=2. May be repeated."),
    ] = None,
    start_time: Annotated[
        float | None,
        typer.Option(help="The slice-time reference in seconds, for runs that record none."),
    ] = None,
) -> None:
    """Write a runs sheet that lists fMRIPrep's runs, with their events, masks and confounds."""
    from lexicortex.errors import InputError
    from lexicortex.sheets.fmriprep import SURFACE_SUFFIX, find_runs
    from lexicortex.sheets.writing import check_new_sheet_path, write_runs_sheet

    check_new_sheet_path(out)
    options = {"task": task, "space": space, "res": res}
    filters = {key: value for key, value in options.items() if value is not None}
    for pair in entity or []:
        key, _, value = pair.partition("=")
        if not (key and value):
            raise InputError(f"--entity is {pair!r}, but must be KEY=VALUE, such as cohort=2.")
        filters[key] = value
    rows = find_runs(fmriprep.resolve(), bids and bids.resolve(), filters, start_time)
    write_runs_sheet(out.resolve(), rows)
    participant_count = len({run.participant for run in rows})
    run_count = sum("_hemi-R_" not in run.file.name for run in rows) or len(rows)
    typer.echo(f"Wrote {out}: {run_count} run(s) of {participant_count} participant(s).")
    incomplete = [
        run.file.name
        for run in rows
        if not (run.confounds and (run.mask or SURFACE_SUFFIX.search(run.file.name)))
    ]
    if incomplete:
        typer.echo(f"{len(incomplete)} file(s) lack a mask or confounds, such as {incomplete[0]}.")
