"""The command line that runs the workflow."""

import os
import sys
from collections.abc import Sequence

from lexicortex.io.package_paths import SNAKEFILE


def build_command(options: Sequence[str]) -> list[str]:
    """Return Snakemake's arguments. `options` default to all cores and 90% of the memory."""
    sets_cores = ("-c", "--cores", "-j", "--jobs", "--profile", "--executor")
    cores = [] if any(option.startswith(sets_cores) for option in options) else ["--cores", "all"]
    if cores and not any(option.startswith("--res") for option in options):
        cores += ["--resources", f"mem_mb={0.9 * get_memory_mb():.0f}"]
    snakemake = [sys.executable, "-m", "snakemake", *options, *cores, "--rerun-incomplete"]
    return [*snakemake, "--snakefile", str(SNAKEFILE)]


def get_memory_mb() -> float:
    """Return the machine's physical memory in MB."""
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e6
