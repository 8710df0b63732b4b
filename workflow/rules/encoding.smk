# The `encoding` analysis: rank scores, their permutations, and the tables.

from lexicortex.analyses.encoding import partition as encoding_partition
from lexicortex.analyses.encoding import resources as encoding_resources
from lexicortex.analyses.encoding.settings import SummarySettings
from lexicortex.constants import CROSS_PARTICIPANT, RANK, TWO_VS_TWO
from lexicortex.study.references import get_fitted_references, list_best_layer_models

ENCODING_TABLES = {
    "scores": "scores.tsv",
    "tests": "tests.tsv",
    "summary": "summary.tsv",
    "stimulus_scores": "stimulus_scores.tsv.gz",
    "penalties": "penalties.tsv",
}
get_encoding_cohorts = exit_on_input_error(encoding_partition.get_cohorts)


@register_targets("encoding")
def get_encoding_targets(analysis):
    names = list(ENCODING_TABLES.values())
    names += ["ceilings.tsv"] if study.analyses[analysis].ceilings else []
    names += [f"best-{model}.tsv" for model in list_best_layer_models(context, analysis)]
    names += ["figures", "maps"]
    names += ["anatomy.tsv"] if get_encoding_anatomy_sets(analysis) else []
    return [layout.get_result_path(analysis, name) for name in names]


def get_encoding_cohort(wildcards):
    return get_encoding_cohorts(context, wildcards.analysis)[wildcards.cohort]


def get_encoding_cohort_selections(wildcards):
    participant_keys = get_encoding_cohort(wildcards).participant_keys
    return list(context.get_selection_paths(wildcards.analysis, participant_keys).values())


def find_encoding_cohort_name(wildcards):
    cohorts = get_encoding_cohorts(context, wildcards.analysis).items()
    return next(name for name, c in cohorts if wildcards.participant in c.participant_keys)


def get_encoding_operator_paths(wildcards):
    cohort = find_encoding_cohort_name(wildcards)
    return [
        layout.get_work_path(wildcards.analysis, f"operators/{cohort}/{model}.h5")
        for model in get_fitted_references(context, wildcards.analysis)
    ]


def get_encoding_weights_path(wildcards):
    if CROSS_PARTICIPANT not in study.analyses[wildcards.analysis].list_references():
        return []
    cohort = find_encoding_cohort_name(wildcards)
    return layout.get_work_path(wildcards.analysis, f"cross_participant/{cohort}.h5")


def get_encoding_score_paths(wildcards):
    """Return each participant's files in turn, with that of `crossval` first."""
    analysis, settings = wildcards.analysis, study.analyses[wildcards.analysis]
    has_crossval = RANK in settings.metrics and (
        get_fitted_references(context, analysis) or CROSS_PARTICIPANT in settings.list_references()
    )
    directories = ["crossval"] if has_crossval else []
    directories += [f"best/{model}" for model in list_best_layer_models(context, analysis)]
    directories += [f"measure/{m}" for m in encoding_partition.list_additional_metrics(settings)]
    directories += [f"joint/{name}" for name in settings.joint]
    return [
        layout.get_work_path(analysis, f"{name}/{key}.h5")
        for key in context.participants
        for name in directories
    ]


def get_encoding_rank_null_paths(wildcards):
    analysis, settings = wildcards.analysis, study.analyses[wildcards.analysis]
    return [
        layout.get_work_path(analysis, f"permute/{reference}/{first}-{last}.h5")
        for reference in encoding_partition.list_permuted_references(context, analysis)
        for first, last in encoding_partition.list_permutation_blocks(settings)
        if RANK in settings.metrics
    ]


def get_encoding_null_paths(wildcards):
    settings = study.analyses[wildcards.analysis]
    return get_encoding_rank_null_paths(wildcards) + [
        layout.get_work_path(wildcards.analysis, f"measure/{metric}.h5")
        for metric in encoding_partition.list_additional_metrics(settings)
        if settings.permutations
    ]


def get_encoding_summary_settings(wildcards):
    settings = study.analyses[wildcards.analysis]
    return SummarySettings(
        split=get_split(wildcards),
        seed=study.seed if TWO_VS_TWO in settings.metrics else get_split_seed(wildcards),
        pair_count=settings.pairs,
        penalties=settings.penalties,
        has_permutations=bool(get_encoding_null_paths(wildcards)),
        is_chance_measured=settings.chance == "measured",
        group_test=settings.group_test,
        test_cross_participant=settings.test_cross_participant,
        comparisons=encoding_partition.get_comparisons(context, wildcards.analysis),
    )


rule operators:
    """Compute each fold's ridge operator for the layers of one model."""
    input:
        stimuli="<work>/stimuli.json",
        features="<results>/features/{model}.npz",
    output:
        operators="<work>/analyses/{analysis}/operators/{cohort}/{model}.h5",
    log:
        "<results>/logs/{analysis}/operators/{cohort}/{model}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    threads: request_threads(encoding_resources.estimate_operators)
    resources:
        **request_resources(encoding_resources.estimate_operators),
    params:
        references=lambda wildcards: get_fitted_references(context, wildcards.analysis)[
            wildcards.model
        ],
        split=get_split,
        seed=get_split_seed,
        stimulus_ids=lambda wildcards: get_encoding_cohort(wildcards).stimulus_ids,
        penalties=get_setting("penalties"),
        device=study.device,
        code_hash=hash_script("encoding/operators.py"),
    script:
        "../scripts/encoding/operators.py"


rule cross_participant:
    """Compute the weights that predict each participant of a cohort from the others."""
    input:
        stimuli="<work>/stimuli.json",
        selections=get_encoding_cohort_selections,
    output:
        weights="<work>/analyses/{analysis}/cross_participant/{cohort}.h5",
    log:
        "<results>/logs/{analysis}/cross_participant/{cohort}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    threads: request_threads(encoding_resources.estimate_cross_participant)
    resources:
        **request_resources(encoding_resources.estimate_cross_participant),
    params:
        split=get_split,
        seed=get_split_seed,
        stimulus_ids=lambda wildcards: get_encoding_cohort(wildcards).stimulus_ids,
        device=study.device,
        code_hash=hash_script("encoding/cross_participant.py"),
    script:
        "../scripts/encoding/cross_participant.py"


rule crossval:
    """Score every model on one participant."""
    input:
        stimuli="<work>/stimuli.json",
        selection="<work>/analyses/{analysis}/select/{participant}.h5",
        operators=get_encoding_operator_paths,
        weights=get_encoding_weights_path,
    output:
        scores="<work>/analyses/{analysis}/crossval/{participant}.h5",
    log:
        "<results>/logs/{analysis}/crossval/{participant}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    threads: request_threads(encoding_resources.estimate_crossval)
    resources:
        **request_resources(encoding_resources.estimate_crossval),
    params:
        split=get_split,
        seed=get_split_seed,
        penalty_count=lambda wildcards: len(study.analyses[wildcards.analysis].penalties),
        semipartial_sets=get_setting("semipartial"),
        device=study.device,
        code_hash=hash_script("encoding/crossval.py"),
    script:
        "../scripts/encoding/crossval.py"


rule permute:
    """Refit one model under a block of permutations, for all participants."""
    input:
        stimuli="<work>/stimuli.json",
        features=lambda wildcards: layout.get_features_path(wildcards.reference),
        selections=get_selection_paths,
    output:
        nulls="<work>/analyses/{analysis}/permute/{reference}/{first}-{last}.h5",
    log:
        "<results>/logs/{analysis}/permute/{reference}/{first}-{last}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    priority: 10  # the longest jobs start first
    threads: request_threads(encoding_resources.estimate_permute)
    resources:
        **request_resources(encoding_resources.estimate_permute),
    params:
        split=get_split,
        seed=study.seed,
        penalties=get_setting("penalties"),
        device=study.device,
        code_hash=hash_script("encoding/permute.py"),
    script:
        "../scripts/encoding/permute.py"


rule tables:
    """Collect all participants' scores, run the group tests, and write the tables."""
    input:
        stimuli="<work>/stimuli.json",
        participant_scores=get_encoding_score_paths,
        nulls=get_encoding_null_paths,
    output:
        **{key: f"<results>/{{analysis}}/{name}" for key, name in ENCODING_TABLES.items()},
        notes="<work>/analyses/{analysis}/notes.json",
    log:
        "<results>/logs/{analysis}/tables.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    resources:
        **request_resources(),
    params:
        participant_ids=lambda wildcards: list(context.participants.values()),
        settings=get_encoding_summary_settings,
        code_hash=hash_script("encoding/tables.py"),
    script:
        "../scripts/encoding/tables.py"


include: "encoding/optional_scores.smk"
include: "encoding/figures.smk"
