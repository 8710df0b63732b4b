# The maps, anatomy table and figures of an `encoding` analysis.

from lexicortex.analyses.encoding.settings import FigureSettings as EncodingFigureSettings
from lexicortex.plotting.model_labels import get_model_labels, get_model_order

ENCODING_CONTROL_KINDS = ("random", "char-stats")


def get_encoding_anatomy_sets(analysis):
    """Return the analysis's sets of regions that have an `anatomy`."""
    region_sets = {name: study.regions[name] for name in study.analyses[analysis].regions}
    return {name: regions for name, regions in region_sets.items() if regions.anatomy}


def get_encoding_participant_anatomy_sets(wildcards):
    region_sets = get_encoding_anatomy_sets(wildcards.analysis)
    return [
        {
            name: regions.resolve_for_participant(participant_id)
            for name, regions in region_sets.items()
        }
        for participant_id in context.participants.values()
    ]


def find_encoding_result(name):
    """Return an input function for the result `name`, which is empty if the analysis lacks it."""

    def get_path(wildcards):
        path = layout.get_result_path(wildcards.analysis, name)
        return path if path in get_encoding_targets(wildcards.analysis) else []

    return get_path


def get_encoding_layer_table_paths(wildcards):
    return [
        layout.get_result_path(wildcards.analysis, f"best-{model}.tsv")
        for model in list_best_layer_models(context, wildcards.analysis)
    ]


def get_encoding_figure_settings(wildcards):
    references = get_references(wildcards)
    model_order = get_model_order(context, references)
    return EncodingFigureSettings(
        references=references,
        named_figures=study.analyses[wildcards.analysis].figures,
        model_order=model_order,
        model_labels=get_model_labels(context, references),
        control_models=[m for m in model_order if study.models[m].kind in ENCODING_CONTROL_KINDS],
    )


rule maps:
    """Map and draw the regions and selected voxels, which depend on no score."""
    input:
        selections=get_selection_paths,
    output:
        maps=directory("<results>/{analysis}/maps"),
        brains=directory("<work>/analyses/{analysis}/brains"),
    log:
        "<results>/logs/maps/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    resources:
        **request_resources(),
    params:
        is_simulated=study.simulate is not None,
        has_voxel_limit=lambda wildcards: study.analyses[wildcards.analysis].voxels != "all",
        has_regions=lambda wildcards: bool(study.analyses[wildcards.analysis].regions),
        code_hash=hash_script("encoding/maps.py"),
    script:
        "../../scripts/encoding/maps.py"


rule anatomy:
    """Tabulate each region's selected voxels by the labels of a second atlas."""
    input:
        selections=get_selection_paths,
        region_files=find_generated_files(get_encoding_participant_anatomy_sets),
    output:
        anatomy="<results>/{analysis}/anatomy.tsv",
    log:
        "<results>/logs/anatomy/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    resources:
        **request_resources(),
    params:
        region_sets=get_encoding_participant_anatomy_sets,
        code_hash=hash_script("encoding/anatomy.py"),
    script:
        "../../scripts/encoding/anatomy.py"


rule figures:
    """Draw the standard and named figures."""
    input:
        scores="<results>/{analysis}/scores.tsv",
        tests="<results>/{analysis}/tests.tsv",
        brains="<work>/analyses/{analysis}/brains",
        layer_tables=get_encoding_layer_table_paths,
        ceilings=find_encoding_result("ceilings.tsv"),
        anatomy=find_encoding_result("anatomy.tsv"),
    output:
        figures=directory("<results>/{analysis}/figures"),
    log:
        "<results>/logs/figures/{analysis}.log",
    wildcard_constraints:
        analysis=match_analyses("encoding"),
    resources:
        **request_resources(),
    params:
        best_layer_models=lambda wildcards: list_best_layer_models(context, wildcards.analysis),
        settings=get_encoding_figure_settings,
        code_hash=hash_script("encoding/figures.py"),
    script:
        "../../scripts/encoding/figures.py"
