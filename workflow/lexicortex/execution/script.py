"""Runs the `main` function of a rule's script as a job.

Importing this module suspends the garbage collector until the job starts, so scripts import it
first. The collector would otherwise traverse the libraries' objects repeatedly as they load, which
takes a quarter of the import time.
"""

import gc

gc.disable()

import inspect
import logging
import resource
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import validate_call

from lexicortex.execution.checksums import compute_checksums, find_paths
from lexicortex.execution.failures import ERROR_PREFIX, SUCCESS_PREFIX, describe_exception
from lexicortex.execution.layout import Layout
from lexicortex.execution.outputs import create_staging_directory, publish_directory, record_output
from lexicortex.execution.progress import logger
from lexicortex.execution.provenance import (
    JobSignature,
    Record,
    get_imported_versions,
    is_among,
    merge_versions,
    read_record,
    write_record,
)
from lexicortex.io.files import remove_partial_files


def run_job(main: Callable[..., None]) -> None:
    """Call a script's `main`, record what made its outputs, and exit with status 1 if it fails.

    Each parameter of `main` receives the rule's input, output, param or wildcard of that name,
    converted to its annotation. An empty input leaves a parameter at its default, if it has one.
    """
    job = main.__globals__["snakemake"]
    gc.freeze()
    gc.enable()
    _configure_logging(job.log[0], " ".join([job.rule, *job.wildcards]))
    start_time = time.monotonic()
    try:
        _run_and_record(main, job)
    except Exception as error:
        if (message := describe_exception(error)) is None:
            logger.debug("", exc_info=True)
            message = f"unexpected {type(error).__name__}: {error} (traceback in {job.log[0]})"
        logger.error("%s%s", ERROR_PREFIX, message)
        sys.exit(1)
    template = SUCCESS_PREFIX + "%.2f s, with %.2f s of CPU and at most %.0f MB."
    logger.debug(template, time.monotonic() - start_time, time.process_time(), get_peak_memory_mb())


def get_peak_memory_mb() -> float:
    """Return the largest resident set size that this process has had."""
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def _run_and_record(main: Callable[..., None], job: Any) -> None:
    layout = Layout.from_log_path(Path(job.log[0]))
    input_records = {Path(path): read_record(Path(path)) for path in job.input}
    _check_intermediate_files_are_inputs(job, layout)
    record = JobSignature(layout, {}).build_record(
        job.rule,
        {**dict(job.wildcards.items()), **dict(job.params.items())},
        {path: source.signature if source else None for path, source in input_records.items()},
    )
    # Where `main` writes each output. Directories of results may hold the user's files too.
    destinations = {Path(path): Path(path) for path in job.output}
    for output in destinations:
        remove_partial_files(output)
        if layout.is_result(output) and not output.suffix:
            destinations[output] = create_staging_directory(output, layout)
        elif layout.is_generated(output):
            write_record(output, Record())

    validate_call(main)(**_bind_arguments(main, job, destinations))

    input_versions = [source.versions for source in input_records.values() if source]
    record = replace(record, versions=merge_versions([get_imported_versions(), *input_versions]))
    for output, destination in destinations.items():
        if destination != output:
            publish_directory(destination, output, record, layout)
        elif layout.is_generated(output):
            record_output(output, compute_checksums(output), record, layout)


def _bind_arguments(
    main: Callable[..., None], job: Any, destinations: dict[Path, Path]
) -> dict[str, object]:
    parameters = inspect.signature(main).parameters
    files = dict(job.wildcards.items())
    for name, paths in job.input.items():
        if paths or (name in parameters and parameters[name].default is inspect.Parameter.empty):
            files[name] = paths if isinstance(paths, str) else list(paths)
    for name, paths in job.output.items():
        is_single = isinstance(paths, str)
        files[name] = (
            destinations[Path(paths)] if is_single else [destinations[Path(p)] for p in paths]
        )
    arguments = {name: value for name, value in files.items() if name in parameters}
    return arguments | {name: value for name, value in job.params.items() if name != "code_hash"}


def _check_intermediate_files_are_inputs(job: Any, layout: Layout) -> None:
    """Otherwise the job could run before they exist. Any other path may be a user's file."""
    inputs = set(map(Path, job.input))
    for path in find_paths(list(job.params)):
        if path.is_relative_to(layout.work) and not is_among(path, inputs):
            raise AssertionError(f"rule {job.rule} has {path} in its params but not in its input")


def _configure_logging(log_path: str, title: str) -> None:
    terminal, file = logging.StreamHandler(), logging.FileHandler(log_path, "w", encoding="utf-8")
    terminal.setLevel(logging.INFO)
    terminal.setFormatter(logging.Formatter("[%(title)s] %(message)s", defaults={"title": title}))
    logger.handlers, logger.propagate = [terminal, file], False
    logger.setLevel(logging.DEBUG)
    logging.raiseExceptions = False  # on a full disk, each entry would print a traceback
