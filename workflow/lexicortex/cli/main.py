"""The `lexicortex` command."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from lexicortex.cli.check import check
from lexicortex.cli.init import init
from lexicortex.cli.launcher import build_command
from lexicortex.cli.roles import roles
from lexicortex.cli.runs import runs
from lexicortex.execution.failures import ERROR_PREFIX, check_free_space, describe_exception

app = typer.Typer(
    help="Test which models of language predict brain recordings.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
StudyFile = Annotated[Path, typer.Argument(help="The study file.")]
FORWARD_ARGUMENTS = {"allow_extra_args": True, "ignore_unknown_options": True}


def print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"lexicortex {version('lexicortex')}")
        raise typer.Exit


@app.callback()
def parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass  # each option acts through its callback


app.command()(init)
app.command()(check)
app.command()(roles)
app.command()(runs)


@app.command(context_settings=FORWARD_ARGUMENTS | {"allow_interspersed_args": False})
def run(study: StudyFile, context: typer.Context) -> None:
    """Run a study. Anything after the study file goes to Snakemake."""
    from lexicortex.config import read_config

    read_config(study)  # Snakemake's message for an invalid file has no line number
    _execute_snakemake([*context.args, "--configfile", str(study)])


@app.command(context_settings=FORWARD_ARGUMENTS)
def demo(context: typer.Context) -> None:
    """Run the simulated demo study in this directory. Any options go to Snakemake."""
    _execute_snakemake(context.args)


def _execute_snakemake(options: list[str]) -> None:
    """Replace this process with Snakemake, which then handles signals and the exit status."""
    check_free_space(Path.cwd())
    os.execv(sys.executable, build_command(options))


def main() -> None:
    try:
        app()
    except Exception as error:
        if (message := describe_exception(error)) is None:
            raise
        sys.exit(ERROR_PREFIX + message)
