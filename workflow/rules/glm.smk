from lexicortex.analyses.glm.localizers import check_localizers
from lexicortex.analyses.glm.resources import estimate_glm, estimate_glm_group, get_participant_runs
from lexicortex.study.context import map_participant_keys


@exit_on_input_error
def check_glm_localizers():
    """A localizer that no rule writes, or a circular one, would break the DAG before any check."""
    for name, settings in study.analyses.items():
        if settings.kind == "glm":
            check_localizers(context, name)


check_glm_localizers()


@register_targets("glm")
def get_glm_targets(analysis):
    names = "scores.tsv", "tests.tsv", "group", "figures"
    return [layout.get_result_path(analysis, name) for name in names]


@exit_on_input_error
def get_glm_runs(wildcards):
    return get_participant_runs(context, wildcards.analysis, wildcards.participant)


@exit_on_input_error
def get_glm_participants(wildcards):
    """Return the ids of the participants in the analysis's runs sheet, by file key."""
    return map_participant_keys(context.get_runs(study.analyses[wildcards.analysis].runs))


def get_glm_fit_paths(wildcards):
    keys = get_glm_participants(wildcards)
    return [layout.get_work_path(wildcards.analysis, f"fit/{key}.h5") for key in keys]


def get_glm_regions(wildcards):
    participant_ids = get_glm_participants(wildcards).values()
    return {name: context.get_regions(wildcards.analysis, name) for name in participant_ids}


def get_glm_map_template(wildcards):
    """Return the first participant's first run, whose file format the group maps take."""
    participant_runs = context.get_runs(study.analyses[wildcards.analysis].runs)
    return next(iter(participant_runs.values()))[0].file


rule glm:
    """Fit one participant's contrasts, and write their maps."""
    input:
        run_files=find_generated_files(get_glm_runs),
    output:
        maps=directory("<results>/{analysis}/maps/{participant}"),
        fit="<work>/analyses/{analysis}/fit/{participant}.h5",
    log:
        "<results>/logs/glm/{analysis}/{participant}.log",
    wildcard_constraints:
        analysis=match_analyses("glm"),
    resources:
        **request_resources(estimate_glm),
    params:
        runs=get_glm_runs,
        settings=lambda wildcards: study.analyses[wildcards.analysis].get_model_settings(),
        code_hash=hash_script("glm/glm.py"),
    script:
        "../scripts/glm/glm.py"


rule glm_group:
    """Test the contrasts across participants, by region and by voxel, and draw them."""
    input:
        fits=get_glm_fit_paths,
        region_files=find_generated_files(get_glm_regions),
        generated_template=find_generated_files(get_glm_map_template),
    output:
        scores="<results>/{analysis}/scores.tsv",
        tests="<results>/{analysis}/tests.tsv",
        notes="<work>/analyses/{analysis}/notes.json",
        maps=directory("<results>/{analysis}/group"),
        figures=directory("<results>/{analysis}/figures"),
    log:
        "<results>/logs/glm_group/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("glm"),
    resources:
        **request_resources(estimate_glm_group),
    params:
        participant_ids=lambda wildcards: list(get_glm_participants(wildcards).values()),
        regions=get_glm_regions,
        group_test=get_setting("group_test"),
        map_template=get_glm_map_template,
        code_hash=hash_script("glm/glm_group.py"),
    script:
        "../scripts/glm/glm_group.py"
