from lexicortex.analyses.voxelwise import job_inputs as voxelwise_inputs
from lexicortex.analyses.voxelwise.resources import (
    estimate_voxelwise_fit,
    estimate_voxelwise_responses,
    estimate_voxelwise_results,
    estimate_voxelwise_words,
)
from lexicortex.features.story.kinds import get_story_module
from lexicortex.plotting.model_labels import get_model_labels, get_model_order
from lexicortex.study.references import list_single_layers


@register_targets("voxelwise")
def get_voxelwise_targets(analysis):
    names = "scores.tsv", "tests.tsv", "voxels.tsv", "maps", "figures"
    return [layout.get_result_path(analysis, name) for name in names]


def list_voxelwise_files(pattern, list_names):
    """Return an input function: `pattern` for each of `list_names(context, analysis)`."""

    @exit_on_input_error
    def get_paths(wildcards):
        names = list_names(context, wildcards.analysis)
        return [layout.get_work_path(wildcards.analysis, pattern.format(name)) for name in names]

    return get_paths


get_voxelwise_responses = list_voxelwise_files(
    "responses/{}.h5", voxelwise_inputs.batch_participants
)
get_voxelwise_fits = list_voxelwise_files("fits/{}.h5", voxelwise_inputs.list_fit_names)


def get_voxelwise_stimuli(wildcards):
    return [] if study.analyses[wildcards.analysis].runs else layout.work / "stimuli.json"


@exit_on_input_error
def get_voxelwise_sources(wildcards):
    return voxelwise_inputs.get_response_sources(context, wildcards.analysis, wildcards.batch)


@exit_on_input_error
def get_voxelwise_events(wildcards):
    participant_runs = voxelwise_inputs.get_runs(context, wildcards.analysis).values()
    return sorted({run.events for runs in participant_runs for run in runs})


def get_voxelwise_model_params(wildcards):
    return get_model_params(wildcards.model, unused_setting="context")


@exit_on_input_error
def get_voxelwise_model_modules(wildcards):
    model_params = get_voxelwise_model_params(wildcards)
    return [*model_params.module_names, get_story_module(wildcards.model, model_params.settings)]


def get_voxelwise_features(wildcards):
    paths = voxelwise_inputs.get_fit_feature_paths(context, wildcards.analysis, wildcards.model)
    return list(paths.values())


def get_voxelwise_fit_references(wildcards):
    return voxelwise_inputs.get_fit_references(context, wildcards.analysis, wildcards.model)


def get_voxelwise_joint_set(wildcards):
    """Return the name and the number of mixtures of the job's joint set, if it fits one."""
    settings = study.analyses[wildcards.analysis]
    return (wildcards.model, settings.mixtures) if wildcards.model in settings.joint else None


@exit_on_input_error
def get_voxelwise_map_templates(wildcards):
    return voxelwise_inputs.get_map_templates(context, wildcards.analysis)


def get_voxelwise_comparisons(wildcards):
    models = list_single_layers(context, wildcards.analysis)
    return study.analyses[wildcards.analysis].get_comparison_families(models)


def get_voxelwise_model_order(wildcards):
    joint = study.analyses[wildcards.analysis].joint
    return get_model_order(context, get_references(wildcards), joint)


rule voxelwise_responses:
    """Standardize a batch of participants' betas or time series, and locate their regions."""
    input:
        stimuli=get_voxelwise_stimuli,
        stores_or_runs=find_generated_files(get_voxelwise_sources),
    output:
        responses="<work>/analyses/{analysis}/responses/{batch}.h5",
        shapes="<work>/analyses/{analysis}/responses/{batch}.json",
    log:
        "<results>/logs/voxelwise_responses/{analysis}/{batch}.log",
    wildcard_constraints:
        analysis=match_analyses("voxelwise"),
        batch=r"[^/.]+",
    resources:
        **request_resources(estimate_voxelwise_responses),
    params:
        sources=get_voxelwise_sources,
        allow_missing=lambda wildcards: study.analyses[wildcards.analysis].missing == "allow",
        drift=get_setting("drift"),
        code_hash=hash_script("voxelwise/voxelwise_responses.py"),
    script:
        "../scripts/voxelwise/voxelwise_responses.py"


rule voxelwise_words:
    """Compute one model's features for every word of an analysis's stories."""
    input:
        generated_files=find_generated_files(get_voxelwise_model_params, get_voxelwise_events),
    output:
        features="<work>/analyses/{analysis}/words/{model}.npz",
        metadata="<work>/analyses/{analysis}/words/{model}.json",
    log:
        "<results>/logs/voxelwise_words/{analysis}/{model}.log",
    wildcard_constraints:
        analysis=match_analyses("voxelwise"),
    threads: request_threads(estimate_voxelwise_words)
    resources:
        **request_resources(estimate_voxelwise_words),
    params:
        model_params=get_voxelwise_model_params,
        event_paths=get_voxelwise_events,
        code_hash=hash_script("voxelwise/voxelwise_words.py", get_voxelwise_model_modules),
    script:
        "../scripts/voxelwise/voxelwise_words.py"


rule voxelwise_fit:
    """Fit one model's layers, or one joint set of models, to every participant."""
    input:
        stimuli=get_voxelwise_stimuli,
        responses=get_voxelwise_responses,
        shapes=list_voxelwise_files("responses/{}.json", voxelwise_inputs.batch_participants),
        features=get_voxelwise_features,
    output:
        fits="<work>/analyses/{analysis}/fits/{model}.h5",
        notes="<work>/analyses/{analysis}/fits/{model}.json",
    log:
        "<results>/logs/voxelwise_fit/{analysis}/{model}.log",
    wildcard_constraints:
        analysis=match_analyses("voxelwise"),
    threads: request_threads(estimate_voxelwise_fit)
    resources:
        **request_resources(estimate_voxelwise_fit),
    params:
        references=get_voxelwise_fit_references,
        joint=get_voxelwise_joint_set,
        settings=lambda wildcards: study.analyses[wildcards.analysis].get_fit_settings(),
        seed=lambda wildcards: study.seed,
        code_hash=hash_script("voxelwise/voxelwise_fit.py"),
    script:
        "../scripts/voxelwise/voxelwise_fit.py"


rule voxelwise_results:
    """Test the fits, and write the tables and maps."""
    input:
        responses=get_voxelwise_responses,
        fits=get_voxelwise_fits,
        fit_notes=list_voxelwise_files("fits/{}.json", voxelwise_inputs.list_fit_names),
        word_metadata=list_voxelwise_files("words/{}.json", voxelwise_inputs.list_story_models),
        generated_templates=find_generated_files(get_voxelwise_map_templates),
    output:
        scores="<results>/{analysis}/scores.tsv",
        tests="<results>/{analysis}/tests.tsv",
        voxels="<results>/{analysis}/voxels.tsv",
        maps=directory("<results>/{analysis}/maps"),
        notes="<work>/analyses/{analysis}/notes.json",
    log:
        "<results>/logs/voxelwise_results/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("voxelwise"),
    resources:
        **request_resources(estimate_voxelwise_results),
    params:
        map_templates=get_voxelwise_map_templates,
        comparisons=get_voxelwise_comparisons,
        group_test=get_setting("group_test"),
        code_hash=hash_script("voxelwise/voxelwise_results.py"),
    script:
        "../scripts/voxelwise/voxelwise_results.py"


rule voxelwise_figures:
    """Draw the region scores, the layer curves and the maps."""
    input:
        scores="<results>/{analysis}/scores.tsv",
        tests="<results>/{analysis}/tests.tsv",
        responses=get_voxelwise_responses,
        fits=get_voxelwise_fits,
    output:
        figures=directory("<results>/{analysis}/figures"),
    log:
        "<results>/logs/voxelwise_figures/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("voxelwise"),
    resources:
        **request_resources(estimate_voxelwise_results),
    params:
        references=get_references,
        named_figures=get_setting("figures"),
        model_order=get_voxelwise_model_order,
        model_labels=lambda wildcards: get_model_labels(context, get_references(wildcards)),
        is_simulated=lambda wildcards: study.simulate is not None,
        code_hash=hash_script("voxelwise/voxelwise_figures.py"),
    script:
        "../scripts/voxelwise/voxelwise_figures.py"
