# The scores that an analysis has only on request: further metrics, `MODEL.best`, joint sets and
# noise ceilings. Each job takes all participants, who share the computation on the models.

from lexicortex.analyses.encoding.settings import MetricSettings
from lexicortex.constants import RSA


def list_encoding_score_outputs(directory_pattern):
    """Return an output for each participant, or a placeholder in a study with no recordings."""
    keys = context.participants or ["none"]
    return [f"<work>/analyses/{{analysis}}/{directory_pattern}/{key}.h5" for key in keys]


def get_encoding_store_paths(is_required):
    return list(map(layout.get_store_path, context.participants)) if is_required else []


def get_encoding_fitted_references(wildcards):
    model_references = get_fitted_references(context, wildcards.analysis)
    return [name for names in model_references.values() for name in names]


def get_encoding_joint_references(wildcards):
    return study.analyses[wildcards.analysis].joint[wildcards.name]


def find_encoding_features(get_model_references):
    """Return an input function for the features files of `get_model_references(wildcards)`."""
    return lambda wildcards: list(
        dict.fromkeys(map(layout.get_features_path, get_model_references(wildcards)))
    )


def get_encoding_metric_settings(wildcards):
    """Return only what the job's metric uses, so that other settings do not re-run it."""
    analysis, settings = wildcards.analysis, study.analyses[wildcards.analysis]
    is_rsa, is_two_vs_two = wildcards.metric == RSA, wildcards.metric == TWO_VS_TWO
    permuted_references = encoding_partition.list_permuted_references(context, analysis)
    return MetricSettings(
        split=get_split(wildcards),
        seed=study.seed if settings.permutations or is_two_vs_two else get_split_seed(wildcards),
        penalties=[] if is_rsa else settings.penalties,
        pair_count=settings.pairs if is_two_vs_two else None,
        voxel_limit=settings.get_voxel_limit() if is_two_vs_two else None,
        permuted_references=permuted_references if settings.permutations else [],
        permutation_count=settings.permutations,
        device="cpu" if is_rsa else study.device,
    )


rule measure:
    """Score every model and its permutations by one metric other than `rank`."""
    input:
        stimuli="<work>/stimuli.json",
        features=find_encoding_features(get_encoding_fitted_references),
        selections=get_selection_paths,
        stores=lambda wildcards: get_encoding_store_paths(wildcards.metric == TWO_VS_TWO),
    output:
        scores=list_encoding_score_outputs("measure/{metric}"),
        nulls="<work>/analyses/{analysis}/measure/{metric}.h5",
    log:
        "<results>/logs/{analysis}/measure/{metric}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
        metric=NAME,
    priority: 10  # the longest jobs start first
    threads: request_threads(encoding_resources.estimate_measure)
    resources:
        **request_resources(encoding_resources.estimate_measure),
    params:
        references=get_encoding_fitted_references,
        settings=get_encoding_metric_settings,
        code_hash=hash_script("encoding/measure.py"),
    script:
        "../../scripts/encoding/measure.py"


rule best_layer:
    """Score `MODEL.best`, and tabulate the layers that the folds selected."""
    input:
        stimuli="<work>/stimuli.json",
        features="<results>/features/{model}.npz",
        selections=get_selection_paths,
    output:
        scores=list_encoding_score_outputs("best/{model}"),
        layer_table="<results>/{analysis}/best-{model}.tsv",
    log:
        "<results>/logs/{analysis}/best_layer/{model}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    threads: request_threads(encoding_resources.estimate_best_layer)
    resources:
        **request_resources(encoding_resources.estimate_best_layer),
    params:
        split=get_split,
        seed=get_split_seed,
        penalties=get_setting("penalties"),
        device=study.device,
        code_hash=hash_script("encoding/best_layer.py"),
    script:
        "../../scripts/encoding/best_layer.py"


rule joint:
    """Fit one set of models together, and without each of them."""
    input:
        stimuli="<work>/stimuli.json",
        features=find_encoding_features(get_encoding_joint_references),
        selections=get_selection_paths,
    output:
        scores=list_encoding_score_outputs("joint/{name}"),
    log:
        "<results>/logs/{analysis}/joint/{name}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
        name=NAME,
    priority: 10  # the longest jobs start first
    threads: request_threads(encoding_resources.estimate_joint)
    resources:
        **request_resources(encoding_resources.estimate_joint),
    params:
        references=get_encoding_joint_references,
        split=get_split,
        seed=get_split_seed,
        penalties=get_setting("penalties"),
        device=study.device,
        code_hash=hash_script("encoding/joint.py"),
    script:
        "../../scripts/encoding/joint.py"


rule ceilings:
    """Estimate the noise ceilings."""
    input:
        stimuli="<work>/stimuli.json",
        selections=get_selection_paths,
        stores=lambda wildcards: get_encoding_store_paths(
            "repeats" in study.analyses[wildcards.analysis].ceilings
        ),
    output:
        ceilings="<results>/{analysis}/ceilings.tsv",
    log:
        "<results>/logs/{analysis}/ceilings.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    resources:
        **request_resources(encoding_resources.estimate_ceilings),
    params:
        sources=get_setting("ceilings"),
        metrics=lambda wildcards: list(dict.fromkeys(study.analyses[wildcards.analysis].metrics)),
        split=get_split,
        seed=get_split_seed,
        code_hash=hash_script("encoding/ceilings.py"),
    script:
        "../../scripts/encoding/ceilings.py"
