# Loads the study, and defines the functions that the rules of all kinds share.

import logging
import os
import re
import sys
from functools import cache, wraps
from pathlib import Path

from lexicortex.config import build_workflow_context
from lexicortex.constants import get_model_name
from lexicortex.errors import InputError
from lexicortex.execution.checksums import find_paths
from lexicortex.execution.code_hash import hash_imports
from lexicortex.execution.failures import check_free_space
from lexicortex.execution.interpreter import get_shell_safe_interpreter
from lexicortex.execution.resources import JobDescription, estimate_reading
from lexicortex.study.base import NAME
from lexicortex.study.split import Split


def exit_on_input_error(function):
    """Decorate a function, so that an error in the user's files is shown with no traceback."""

    @wraps(function)
    def call_function(*arguments, **keywords):
        try:
            return function(*arguments, **keywords)
        except InputError as error:
            sys.exit(f"Error: {error}")

    return call_function


logging.raiseExceptions = False  # on a full disk, each log entry would print a traceback
exit_on_input_error(check_free_space)(Path.cwd())
context = exit_on_input_error(build_workflow_context)(config, workflow.overwrite_configfiles)
study, layout = context.study, context.layout
SCRIPT_DIRECTORY = workflow.current_basedir.join("../scripts")
IS_MODULE = not workflow.modifier.is_main_snakefile()
# Jobs on a cluster share no cores, whether seen from the login node or from a job's node.
CORE_COUNT = (
    workflow.resource_settings.cores if workflow.local_exec and not workflow.remote_exec else None
)

if workflow.modifier.path_modifier.prefix:
    sys.exit("Error: lexicortex cannot be a module with a prefix. Use the study's 'name' instead.")

# Snakemake and its executors insert `sys.executable` into shell commands without quoting it.
sys.executable = get_shell_safe_interpreter(sys.executable, Path(".snakemake"))


pathvars:
    results=str(layout.root),
    work=str(layout.work),


wildcard_constraints:
    analysis=NAME,
    model=NAME,
    participant=r"[^/.]+",


TARGET_FUNCTIONS = {}


def register_targets(kind):
    """Decorate the function that lists the results of an analysis of `kind`, given its name.

    The report shows each `.tsv` among them. It always requests `tests.tsv` and `figures`.
    """
    return lambda function: TARGET_FUNCTIONS.setdefault(kind, function)


def match_any(names):
    """Return a wildcard constraint that matches exactly `names`."""
    return "|".join(map(re.escape, names)) or "(?!)"


def match_analyses(*kinds):
    return match_any(name for name, analysis in study.analyses.items() if analysis.kind in kinds)


def get_setting(name):
    """Return a params function that gives the setting `name` of the job's analysis."""
    return lambda wildcards: getattr(study.analyses[wildcards.analysis], name)


def get_references(wildcards):
    """Return the models and layers that the job's analysis mentions."""
    return study.list_references(study.analyses[wildcards.analysis])


def get_feature_paths(wildcards):
    return list(dict.fromkeys(map(layout.get_features_path, get_references(wildcards))))


def get_split(wildcards):
    """Return the settings that decide the folds of the job's analysis."""
    return study.analyses[wildcards.analysis].extract_section(Split)


def get_split_seed(wildcards):
    """Return the seed for a job whose only random choice is the folds of `kfold`."""
    return study.seed if get_split(wildcards).split == "kfold" else 0


def get_selection_paths(wildcards):
    """Return every participant's selected voxels, in the order of `context.participants`."""
    return list(context.get_selection_paths(wildcards.analysis).values())


def find_generated_files(*params_functions):
    """Return an input function for the downloaded or simulated files inside some params.

    The user's own files cannot be inputs, since Snakemake reads braces in them as wildcards.
    They are tracked by checksum instead.
    """

    def get_paths(wildcards):
        paths = find_paths([function(wildcards) for function in params_functions])
        return list(dict.fromkeys(map(context.get_output, filter(context.is_generated, paths))))

    return get_paths


def hash_script(path, get_module_names=lambda wildcards: ()):
    """Return the params function `code_hash` for a script, by its path within `scripts/`.

    `get_module_names(wildcards)` lists the modules that the job imports by name.
    """
    source_file = SCRIPT_DIRECTORY.join(path)

    @cache
    def read_source():
        with workflow.sourcecache.open(source_file, "rb") as file:
            return file.read()

    return lambda wildcards: hash_imports(read_source(), *get_module_names(wildcards))


def estimate_from_inputs(context, job):
    return estimate_reading(job.inputs)


def request_threads(estimator):
    """Return a rule's `threads`, from `estimator(context, job)`, which gives its `Resources`."""
    return lambda wildcards, input: estimate_job(estimator, wildcards, input).threads


def request_resources(estimator=estimate_from_inputs):
    """Return a rule's `resources`. Memory and time double with each attempt."""

    def request(name, growth=1):
        return lambda wildcards, input, attempt: (
            int(getattr(estimate_job(estimator, wildcards, input), name)) * growth ** (attempt - 1)
        )

    return {
        "mem_mb": request("mem_mb", growth=2),
        "runtime": request("runtime", growth=2),
        "gpu": request("gpu"),
        "work_s": request("work_s"),  # `lexicortex check` reads this from a dry run
    }


ESTIMATES = {}


@exit_on_input_error
def estimate_job(estimator, wildcards, input):
    """Snakemake asks for every waiting job whenever one ends, but only new inputs matter."""
    times = [os.stat(path).st_mtime_ns if os.path.exists(path) else None for path in input]
    key = estimator, *wildcards, *map(str, input), *times
    if key not in ESTIMATES:
        inputs = {
            name: [Path(paths)] if isinstance(paths, str) else list(map(Path, paths))
            for name, paths in input.items()
        }
        job = JobDescription(dict(wildcards.items()), inputs, CORE_COUNT, study.device)
        ESTIMATES[key] = estimator(context, job)
    return ESTIMATES[key]
