# Makes Snakemake decide what to run from the records beside the outputs.
#
# Snakemake's own records are in `.snakemake/`, and it trusts an output that has none, so results
# that were restored or copied would count as current. It also deletes a whole output directory
# before its job. Neither can be changed through its public interface, so this file holds every
# override of its internals that concerns outputs. `tests/workflow/test_reruns.py` covers them.
# A rule takes part if it has the param `code_hash`; the rules of an importing workflow do not.

from math import inf

from snakemake.dag import DAG
from snakemake.io import _IOFile
from snakemake.jobs import Job
from snakemake.persistence import NO_PARAMS_CHANGE

from lexicortex.execution.outputs import is_intact, remove_result
from lexicortex.execution.provenance import (
    JobSignature,
    find_recorded_outputs,
    is_original,
    read_record,
)

OUTDATED_REASON = "the outputs are missing, or were made from other settings, inputs or code"
UNCHANGED_METADATA = {
    "has_metadata": True,
    "has_outdated_metadata": False,
    "params_changed": NO_PARAMS_CHANGE,
    "input_changed": (),
    "code_changed": (),
    "software_stack_changed": (),
}
"""The methods of Snakemake's persistence, with the answer that triggers no job."""


def has_record(job):
    return "code_hash" in job.rule.params.keys() and layout.is_generated(Path(job.output[0]))


def find_outdated_outputs(dag):
    """Return, by job, the outputs that are missing, damaged or recorded with another signature."""
    signatures, outdated_outputs = {}, {}
    for job in (job for level in dag.toposorted() for job in level if has_record(job)):
        records = {Path(path): read_record(Path(path)) for path in job.output}
        recorded_checksums = {}
        for record in filter(None, records.values()):
            recorded_checksums |= record.source_checksums
        expected = JobSignature(layout, recorded_checksums).build_record(
            job.rule.name,
            {**job.wildcards_dict, **dict(job.params.items())},
            {Path(path): signatures.get(path) for path in job.input},
        )
        signatures |= dict.fromkeys(job.output, expected.signature)
        for path, record in records.items():
            if not (record and record.signature == expected.signature and is_intact(path, record)):
                outdated_outputs.setdefault(job, []).append(path)
    return outdated_outputs


def find_obsolete_results(dag):
    """Return the results that the study no longer makes, if `dag` is that of the whole study."""
    is_partial = IS_MODULE or workflow.dag_settings.batch or workflow.dag_settings.allowed_rules
    if is_partial or not any(job.rule.name in ("all", "results") for job in dag.jobs):
        return []
    outputs = {Path(path) for job in dag.jobs for path in job.output}
    results = {path for path in find_recorded_outputs(layout) if path not in outputs}
    if results := {path for path in results if is_original(path, layout)}:
        # The study may now name a former result as one of the user's files.
        for source in find_paths([list(job.params) for job in dag.jobs]):
            results -= {source, *source.parents}
    return sorted(results)


def mark_outdated(dag, jobs, outdated_jobs):
    """Schedule those of `jobs` that are outdated, and the outdated jobs that make their inputs."""
    for job in list(jobs):
        if job in outdated_jobs:
            outdated_jobs.remove(job)
            dag.reason(job).params_changed = OUTDATED_REASON
            mark_outdated(dag, dag._dependencies[job], outdated_jobs)


def is_requested(dag, job, outputs):
    """Whether these outputs of `job` must be current even if no other job is about to read them."""
    return (
        job in dag.targetjobs
        or any(map(layout.is_result, outputs))
        or not all(map(has_record, dag.depending[job]))
    )


async def update_needrun(dag, create_inventory=False, original=DAG.update_needrun):
    if not workflow.is_main_process:  # the process of one job, which is always run
        return await original(dag, create_inventory)
    for name, answer in UNCHANGED_METADATA.items():
        method = getattr(workflow.persistence, name)
        override = lambda job, a=answer, m=method: a if has_record(job) else m(job)
        setattr(workflow.persistence, name, override)
    outdated_outputs = find_outdated_outputs(dag)
    if find_obsolete_results(dag):  # `onstart` moves them, but is called only if a job runs
        outdated_outputs |= {job: [layout.report] for job in dag.jobs if job.rule.name == "report"}
    outdated_jobs = {job for job in outdated_outputs if not dag.finished(job)}
    required_jobs = [job for job in outdated_jobs if is_requested(dag, job, outdated_outputs[job])]
    while True:
        mark_outdated(dag, required_jobs, outdated_jobs)
        await original(dag, create_inventory)
        producers = {job for consumer in dag.needrun_jobs() for job in dag._dependencies[consumer]}
        if not (required_jobs := outdated_jobs & producers):
            break


async def get_output_mintime(job, original=Job.output_mintime.fget):
    return inf if has_record(job) else await original(job)


async def find_outputs_older_than_script(job, original=Job.outputs_older_than_script_or_notebook):
    if not has_record(job):
        async for path in original(job):
            yield path


async def remove_output(file, original=_IOFile.remove, **options):
    if layout.is_result(Path(file)):
        remove_result(Path(file), layout)
    else:
        await original(file, **options)


DAG.update_needrun = update_needrun
Job.output_mintime = property(get_output_mintime)
Job.outputs_older_than_script_or_notebook = find_outputs_older_than_script
_IOFile.remove = remove_output
