"""`lexicortex init`: start a study."""

import shlex
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from lexicortex.errors import InputError, format_list, format_suggestion
from lexicortex.execution.failures import describe_exception
from lexicortex.io.package_paths import DEMO_CONFIG_PATH, WORKFLOW_ROOT

STARTER = DEMO_CONFIG_PATH.with_name("starter.yaml")
STARTERS = {"encoding": STARTER} | {
    p.stem: p for p in sorted(DEMO_CONFIG_PATH.parent.glob("starters/*.yaml"))
}
"""By kind of analysis. The first reads example files, and the others simulate their own."""
STUDIES = {p.stem: p for p in sorted(DEMO_CONFIG_PATH.parent.glob("studies/*.yaml"))}
"""A study's sheets, if it brings any, are in the directory of its name."""


def init(
    directory: Annotated[Path, typer.Argument(help="The study's directory, created if needed.")],
    kind: Annotated[str, typer.Option(help=f"The analysis: {', '.join(STARTERS)}.")] = "encoding",
    study: Annotated[str, typer.Option(help=f"Or a ready study: {', '.join(STUDIES)}.")] = "",
) -> None:
    """Write a study that runs as it is, on simulated data to be replaced with your own."""
    from lexicortex.simulate.example import write_example

    if kind not in STARTERS:
        raise InputError(f"There is no analysis {kind!r}. {format_suggestion(kind, STARTERS)}")
    if study and study not in STUDIES:
        raise InputError(f"There is no ready study {study!r}. {format_suggestion(study, STUDIES)}")
    if study and kind != "encoding":
        raise InputError("Give --kind or --study, not both.")
    source = STUDIES[study] if study else STARTERS[kind]
    has_example_files = source == STARTER
    try:
        directory.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=directory) as staging_directory:
            shutil.copyfile(source, Path(staging_directory, "study.yaml"))
            if has_example_files:
                write_example(Path(staging_directory, "data"))
            elif (sheets := source.with_suffix("")).is_dir():
                sheet_directory = Path(staging_directory, sheets.relative_to(WORKFLOW_ROOT))
                sheet_directory.mkdir(parents=True)
                for sheet in sheets.iterdir():
                    shutil.copyfile(sheet, sheet_directory / sheet.name)
            _move_files(Path(staging_directory), directory)
    except OSError as error:
        raise InputError(describe_exception(error) or f"{directory}: {error.strerror}.") from None
    description = (
        f"with simulated data in {directory / 'data'}"
        if has_example_files
        else "which simulates its data"
    )
    if study:
        description = "whose first lines say what it needs"
    typer.echo(f"Wrote {directory / 'study.yaml'}, {description}.")
    typer.echo(f"Run it: cd {shlex.quote(str(directory))} && lexicortex run study.yaml")


def _move_files(staging_directory: Path, directory: Path) -> None:
    """Move all the files, or none if any already exists in `directory`."""
    names = [
        path.relative_to(staging_directory)
        for path in sorted(staging_directory.rglob("*"))
        if path.is_file()
    ]
    targets = {name: directory / name for name in names}
    if existing_names := [
        name for name, path in targets.items() if path.exists() or path.is_symlink()
    ]:
        raise InputError(
            f"{directory} already has {format_list(reversed(existing_names), 3)}, "
            "so nothing was written. Choose another directory."
        )
    for name, target in targets.items():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(staging_directory / name, target)
