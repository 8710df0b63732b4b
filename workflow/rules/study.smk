from lexicortex.execution.failures import FailureSummary
from lexicortex.execution.outputs import archive_result
from lexicortex.features.story.kinds import STORY_MODULES, get_story_module
from lexicortex.study.input_files import list_input_files

failure_summary = FailureSummary(layout.logs)


# No job may depend on the check. As a plain input, it would run them all again whenever it ran.
# As an `ancient` one, Snakemake would not even look at their own changes, and keep stale results.
onstart:
    from lexicortex.validation.study import check_study

    exit_on_input_error(check_study)(context)
    for path in find_obsolete_results(workflow.dag):
        archive_result(path, layout)
        logger.warning(
            f"{path} is no longer part of the study. It was moved to {layout.outdated}."
        )
    failure_summary.enable()
    # The limit on submissions is for clusters. Under it, each job that ends adds a round of
    # scheduling to every later second, which takes a tenth of two cores.
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None


onsuccess:
    failure_summary.disable()


@exit_on_input_error
def get_checked_files(wildcards):
    """Return the study's input files without the downloads, which the check must not wait for."""
    regions = [
        s.resolve_for_participant(p) for s in study.regions.values() for p in context.recordings
    ]
    sections = [study.models, study.analyses, regions, {} if study.simulate else context.recordings]
    paths = [*find_paths(sections), *list_input_files(context)]
    stimuli = [context.stimuli] if study.has_stimuli else []
    return list(dict.fromkeys([*stimuli, *(p for p in paths if p not in context.downloads)]))


def get_validation_modules(wildcards):
    analysis_modules = [f"{a.get_package()}.validation" for a in study.analyses.values()]
    story_modules = [
        get_story_module(n, m) for n, m in study.models.items() if m.kind in STORY_MODULES
    ]
    return [*(model.module for model in study.models.values()), *story_modules, *analysis_modules]


rule check:
    """Check the input files where `onstart` cannot: if a job makes the stimuli, or in a module."""
    input:
        generated_files=find_generated_files(get_checked_files),
    output:
        summary="<work>/check.json",
    log:
        "<results>/logs/check.log",
    priority: 100
    localrule: True
    params:
        config=lambda wildcards: context.config,
        checked_files=get_checked_files,
        code_hash=hash_script("study/check.py", get_validation_modules),
    script:
        "../scripts/study/check.py"


rule stimuli:
    """Read the stimuli sheet, and save it in the form that all later jobs load."""
    input:
        simulated_or_downloaded=find_generated_files(lambda wildcards: context.stimuli),
    output:
        stimuli="<work>/stimuli.json",
    log:
        "<results>/logs/stimuli.log",
    localrule: True
    params:
        sheet=lambda wildcards: context.stimuli,
        code_hash=hash_script("study/stimuli.py"),
    script:
        "../scripts/study/stimuli.py"
