from lexicortex.analyses.mlp.resources import (
    estimate_mlp,
    estimate_mlp_neighbours,
    estimate_mlp_summary,
    get_participant_batches,
)
from lexicortex.analyses.mlp.settings import TableSettings as MlpTableSettings
from lexicortex.plotting.model_labels import get_model_labels, get_model_order
from lexicortex.study.model_files import get_meta_path
from lexicortex.study.references import get_fitted_references
from lexicortex.study.tables import Table
from lexicortex.study.word_models import ComposedModel, LookupModel, MetaModel, TableModel


@register_targets("mlp")
def get_mlp_targets(analysis):
    tables = "scores", "tests", "anova", "scheffe", "epochs", "neighbours", "verbs"
    names = *(f"{table}.tsv" for table in tables), "stimulus_scores.tsv.gz", "predicted", "figures"
    return [layout.get_result_path(analysis, name) for name in names]


def get_mlp_models(wildcards):
    """Return the references that the analysis fits, by model name."""
    return get_fitted_references(context, wildcards.analysis)


def get_mlp_batch_keys(wildcards):
    return get_participant_batches(context, wildcards.analysis)[wildcards.participant]


def get_mlp_drawn_keys(wildcards):
    names = study.analyses[wildcards.analysis].draw or list(context.participants.values())[:1]
    return [key for key, name in context.participants.items() if name in names]


def find_mlp_selections(get_keys):
    """Return an input function for the selections of the participants `get_keys(wildcards)`."""
    return lambda wildcards: [
        layout.get_selection_path(wildcards.analysis, key) for key in get_keys(wildcards)
    ]


def get_mlp_prediction_paths(wildcards):
    return [
        layout.get_work_path(wildcards.analysis, f"mlp/{model}/{key}.h5")
        for key in get_participant_batches(context, wildcards.analysis)
        for model in get_mlp_models(wildcards)
    ]


def get_mlp_model_sources(wildcards):
    """Return the fields of each model's `ModelSource`."""
    sources = {}
    for name, references in get_mlp_models(wildcards).items():
        model = study.models[name]
        sources[name] = {
            "references": references,
            "vectors": model.vectors if isinstance(model, ComposedModel) else None,
            "meta_embedding": get_meta_path(layout, name) if isinstance(model, MetaModel) else None,
            "aliases": model.aliases if isinstance(model, LookupModel) else {},
            "feature_table": (
                model.extract_section(Table) if isinstance(model, TableModel) else None
            ),
        }
    return sources


def get_mlp_table_settings(wildcards):
    settings = study.analyses[wildcards.analysis]
    single_layers = [name for name in get_references(wildcards) if not study.layered(name)]
    return MlpTableSettings(
        split=get_split(wildcards),
        has_permutations=settings.permutations > 0,
        group_test=settings.group_test,
        max_epochs=None if settings.epochs else settings.max_epochs,
        anova_p_values=settings.anova_p_values,
        comparisons=settings.get_comparison_families(single_layers),
    )


ruleorder: mlp_select > select


use rule select as mlp_select with:
    log:
        "<results>/logs/{analysis}/mlp_select/{participant}.log",
    wildcard_constraints:
        analysis=match_analyses("mlp"),


rule mlp:
    """Train one model's networks for the batch of participants that starts with `participant`."""
    input:
        stimuli="<work>/stimuli.json",
        features="<results>/features/{model}.npz",
        selections=find_mlp_selections(get_mlp_batch_keys),
    output:
        predictions="<work>/analyses/{analysis}/mlp/{model}/{participant}.h5",
    log:
        "<results>/logs/{analysis}/mlp/{model}/{participant}.log",
    wildcard_constraints:
        analysis=match_analyses("mlp"),
    threads: request_threads(estimate_mlp)
    resources:
        **request_resources(estimate_mlp),
    params:
        participant_keys=get_mlp_batch_keys,
        references=lambda wildcards: get_mlp_models(wildcards)[wildcards.model],
        split=get_split,
        training=lambda wildcards: study.analyses[wildcards.analysis].get_training(),
        permutation_count=get_setting("permutations"),
        seed=study.seed,
        device=study.device,
        code_hash=hash_script("mlp/mlp.py"),
    script:
        "../scripts/mlp/mlp.py"


rule mlp_neighbours:
    """List each model's nearest neighbours of `words`, and their similarity to `verbs`."""
    input:
        stimuli="<work>/stimuli.json",
        features=lambda wildcards: list(map(layout.get_features_path, get_mlp_models(wildcards))),
        model_files=find_generated_files(get_mlp_model_sources),
    output:
        neighbours="<results>/{analysis}/neighbours.tsv",
        verb_similarities="<results>/{analysis}/verbs.tsv",
        notes="<work>/analyses/{analysis}/neighbours.json",
    log:
        "<results>/logs/{analysis}/mlp_neighbours.log",
    wildcard_constraints:
        analysis=match_analyses("mlp"),
    resources:
        **request_resources(estimate_mlp_neighbours),
    params:
        sources=get_mlp_model_sources,
        words=get_setting("words"),
        verbs=get_setting("verbs"),
        code_hash=hash_script("mlp/mlp_neighbours.py"),
    script:
        "../scripts/mlp/mlp_neighbours.py"


rule mlp_tables:
    """Collect the scores, test them, and write the tables."""
    input:
        stimuli="<work>/stimuli.json",
        predictions=get_mlp_prediction_paths,
        neighbour_notes="<work>/analyses/{analysis}/neighbours.json",
    output:
        scores="<results>/{analysis}/scores.tsv",
        tests="<results>/{analysis}/tests.tsv",
        stimulus_scores="<results>/{analysis}/stimulus_scores.tsv.gz",
        anova="<results>/{analysis}/anova.tsv",
        scheffe="<results>/{analysis}/scheffe.tsv",
        epochs="<results>/{analysis}/epochs.tsv",
        notes="<work>/analyses/{analysis}/notes.json",
    log:
        "<results>/logs/{analysis}/mlp_tables.log",
    wildcard_constraints:
        analysis=match_analyses("mlp"),
    resources:
        **request_resources(estimate_mlp_summary),
    params:
        participant_ids=lambda wildcards: list(context.participants.values()),
        settings=get_mlp_table_settings,
        code_hash=hash_script("mlp/mlp_tables.py"),
    script:
        "../scripts/mlp/mlp_tables.py"


rule mlp_images:
    """Export every participant's observed and predicted images."""
    input:
        stimuli="<work>/stimuli.json",
        selections=get_selection_paths,
        predictions=get_mlp_prediction_paths,
    output:
        images=directory("<results>/{analysis}/predicted"),
    log:
        "<results>/logs/{analysis}/mlp_images.log",
    wildcard_constraints:
        analysis=match_analyses("mlp"),
    resources:
        **request_resources(estimate_mlp_summary),
    params:
        participant_keys=lambda wildcards: list(context.participants),
        words=get_setting("words"),
        code_hash=hash_script("mlp/mlp_images.py"),
    script:
        "../scripts/mlp/mlp_images.py"


rule mlp_figures:
    """Draw the scores, the observed and predicted slices, and the nearest neighbours."""
    input:
        stimuli="<work>/stimuli.json",
        scores="<results>/{analysis}/scores.tsv",
        tests="<results>/{analysis}/tests.tsv",
        neighbours="<results>/{analysis}/neighbours.tsv",
        selections=find_mlp_selections(get_mlp_drawn_keys),
        predictions=get_mlp_prediction_paths,
    output:
        figures=directory("<results>/{analysis}/figures"),
    log:
        "<results>/logs/{analysis}/mlp_figures.log",
    wildcard_constraints:
        analysis=match_analyses("mlp"),
    resources:
        **request_resources(estimate_mlp_summary),
    params:
        participant_keys=get_mlp_drawn_keys,
        words=get_setting("words"),
        slices=get_setting("slices"),
        named_figures=get_setting("figures"),
        model_order=lambda wildcards: get_model_order(context, get_mlp_models(wildcards)),
        model_labels=lambda wildcards: get_model_labels(context, get_mlp_models(wildcards)),
        code_hash=hash_script("mlp/mlp_figures.py"),
    script:
        "../scripts/mlp/mlp_figures.py"
