from lexicortex.plotting.model_labels import get_figure_stamp


@register_targets("similarity")
def get_similarity_targets(analysis):
    return [layout.get_result_path(analysis, name) for name in ("tests.tsv", "figures")]


def get_similarity_figure_models(wildcards):
    figures = study.analyses[wildcards.analysis].figures
    return {"matrix": get_references(wildcards)} | {n: f.models for n, f in figures.items()}


rule similarity:
    """Correlate every two models' similarities between the stimuli."""
    input:
        stimuli="<work>/stimuli.json",
        features=get_feature_paths,
    output:
        tests="<results>/{analysis}/tests.tsv",
        notes="<work>/analyses/{analysis}/notes.json",
    log:
        "<results>/logs/similarity/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("similarity"),
    resources:
        **request_resources(),
    params:
        references=get_references,
        group_column=get_setting("group"),
        permutation_count=get_setting("permutations"),
        seed=lambda wildcards: study.seed if study.analyses[wildcards.analysis].permutations else 0,
        code_hash=hash_script("similarity/similarity.py"),
    script:
        "../scripts/similarity/similarity.py"


rule similarity_figures:
    """Draw the matrix of all models, and the analysis's named figures."""
    input:
        tests="<results>/{analysis}/tests.tsv",
    output:
        figures=directory("<results>/{analysis}/figures"),
    log:
        "<results>/logs/similarity_figures/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("similarity"),
    params:
        figure_models=get_similarity_figure_models,
        stamp=lambda wildcards: get_figure_stamp(context, get_references(wildcards)),
        code_hash=hash_script("similarity/similarity_figures.py"),
    script:
        "../scripts/similarity/similarity_figures.py"
